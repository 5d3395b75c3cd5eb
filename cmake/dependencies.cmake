# Libraries that Twinlog is built on. tools/build knows their Debian packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Poco REQUIRED COMPONENTS Foundation JSON Net NetSSL)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka>=2.0.2)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(gssapi REQUIRED IMPORTED_TARGET krb5-gssapi)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)
add_library(zookeeper INTERFACE)
target_compile_definitions(zookeeper INTERFACE THREADED)
target_link_libraries(zookeeper INTERFACE ${ZOOKEEPER_LIBRARY})

# The console embeds it, so only the build needs it.
find_file(CHART_JS chart.min.js PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js)
if(NOT EXISTS "${CHART_JS}")
  message(FATAL_ERROR
    "The console needs Chart.js 3.9. Install libjs-chart.js, or give -DCHART_JS=/path/to/chart.min.js.")
endif()

find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
add_library(asio INTERFACE)
target_include_directories(asio SYSTEM INTERFACE ${ASIO_INCLUDE_DIR})
# Asio 1.22 does not detect standard coroutines under Clang.
target_compile_definitions(asio INTERFACE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE ASIO_NO_DEPRECATED)
target_link_libraries(asio INTERFACE Threads::Threads)
