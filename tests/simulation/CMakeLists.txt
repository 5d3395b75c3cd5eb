# The program links the product's libraries, but defines for itself all that has a thread, a socket or a clock.
# The linker takes a library's object only for a missing symbol, so the real ones stay out. A function that is
# added to a replaced file, and not here, makes the link fail with duplicate symbols.
file(GLOB replacements CONFIGURE_DEPENDS runtime/*.cc)
file(GLOB kept CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/common/base/*.cc ${PROJECT_SOURCE_DIR}/common/io/*.cc)
list(FILTER kept EXCLUDE REGEX "/common/(base/log|io/loop|io/shared_thread|io/tcp)\\.cc$")
add_library(simulation_runtime OBJECT ${kept} ${replacements})
target_link_libraries(simulation_runtime PRIVATE asio common_io common_protocol Poco::JSON twinlog_warnings)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(simulation ${sources})
target_link_libraries(simulation PRIVATE
  simulation_runtime engine engine_replica gateway mirror_ops_failover mirror_ops_verify mirror_worker twinlog_warnings)
target_link_options(simulation PRIVATE
  LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv
  LINKER:--wrap=_ZNSt6chrono3_V212system_clock3nowEv
  LINKER:--wrap=_ZNSt13random_device9_M_getvalEv)

foreach(first 1 16 31 46)
  math(EXPR last "${first} + 14")
  add_test(NAME simulation.seeds.${first}-${last} COMMAND simulation ${first} ${last})
  set_tests_properties(simulation.seeds.${first}-${last} PROPERTIES LABELS simulation TIMEOUT 3000)
endforeach()
add_test(NAME simulation.replay COMMAND simulation 1 5 --twice)
set_tests_properties(simulation.replay PROPERTIES LABELS simulation TIMEOUT 3000)
