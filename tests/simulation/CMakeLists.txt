# The program links the product's libraries, but defines for itself all that has a thread, a socket or a clock.
# The linker takes a library's object only for a missing symbol, so the real ones stay out. A function that is
# added to a replaced file, and not here, makes the link fail with duplicate symbols.
file(GLOB replacements CONFIGURE_DEPENDS runtime/*.cc)
file(GLOB kept CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/common/base/*.cc ${PROJECT_SOURCE_DIR}/common/io/*.cc)
list(FILTER kept EXCLUDE REGEX "/common/(base/log|io/loop|io/shared_thread|io/tcp|io/threads)\\.cc$")
add_library(simulation_runtime OBJECT ${kept} ${replacements})
target_link_libraries(simulation_runtime PRIVATE asio common_io common_protocol Poco::JSON twinlog_warnings)

# All that the seeded and the scripted program share.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(simulation_world OBJECT ${sources})
target_link_libraries(simulation_world PUBLIC
  engine engine_replica gateway mirror_ops_failover mirror_ops_verify mirror_worker twinlog_warnings)
target_link_options(simulation_world INTERFACE
  LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv
  LINKER:--wrap=_ZNSt6chrono3_V212system_clock3nowEv
  LINKER:--wrap=_ZNSt13random_device9_M_getvalEv)

add_executable(simulation main.cc)
target_link_libraries(simulation PRIVATE simulation_runtime simulation_world $<$<CONFIG:Release>:PkgConfig::jemalloc>)

foreach(first 1 16 31 46)
  math(EXPR last "${first} + 14")
  add_test(NAME simulation.seeds.${first}-${last} COMMAND simulation ${first} ${last})
  set_tests_properties(simulation.seeds.${first}-${last} PROPERTIES LABELS simulation TIMEOUT 3000)
endforeach()
add_test(NAME simulation.replay COMMAND simulation 1 5 --twice)
set_tests_properties(simulation.replay PROPERTIES LABELS simulation TIMEOUT 3000)

# The console's library needs threads and sockets, so only its health checks are taken.
find_package(GTest REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS scripted/*.cc)
add_executable(scripted_tests ${scripts} ${PROJECT_SOURCE_DIR}/console/health.cc)
target_link_libraries(scripted_tests PRIVATE
  simulation_runtime simulation_world console_metrics GTest::gmock GTest::gtest_main)
target_compile_options(scripted_tests PRIVATE -O0)
add_test(NAME simulation.scripted COMMAND scripted_tests --gtest_brief=1)
set_tests_properties(simulation.scripted PROPERTIES LABELS simulation TIMEOUT 3000)
