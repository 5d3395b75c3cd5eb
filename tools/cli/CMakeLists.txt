file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(twinlog ${sources})
get_property(folders GLOBAL PROPERTY TWINLOG_LIBRARY_FOLDERS)
string(REPLACE "/" "_" libraries "${folders}")
target_link_libraries(twinlog PRIVATE ${libraries} CLI11::CLI11 PkgConfig::systemd twinlog_warnings)
# Many busy links take 30% less time than with glibc's malloc. The sanitizers of other builds bring their own.
target_link_libraries(twinlog PRIVATE $<$<CONFIG:Release>:PkgConfig::jemalloc>)
target_compile_definitions(twinlog PRIVATE TWINLOG_VERSION="${PROJECT_VERSION}")
set_target_properties(twinlog PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS twinlog)

# The names that installed_names.cc answers to.
foreach(script connect-mirror-maker kafka-mirror-maker)
  foreach(name ${script} ${script}.sh)
    file(CREATE_LINK twinlog ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
  endforeach()
endforeach()

# The program writes its own man pages and shell completion, so that they list every command.
add_custom_command(TARGET twinlog POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/share
  COMMAND twinlog manuals ${PROJECT_BINARY_DIR}/share)
