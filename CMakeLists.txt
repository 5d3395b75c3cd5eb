cmake_minimum_required(VERSION 3.25)
project(twinlog VERSION 0.1.0 LANGUAGES CXX)

option(TWINLOG_WERROR "Treat compiler warnings in the source as errors" OFF)
option(TWINLOG_TESTS "Build the tests" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/libraries.cmake)

foreach(layer common engine mirror mirror/ops tools/kafka_tools tools/mirror_maker1 console)
  twinlog_add_layer(${layer})
endforeach()
add_subdirectory(tools/cli)
twinlog_check_includes(twinlog)
include(cmake/install.cmake)

if(TWINLOG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
