twinlog_library(PUBLIC mirror_config mirror_switches PRIVATE engine)

# tests/simulation links its own in their place, so they must be objects of their own.
set_source_files_properties(flow_runner.cc instance_name.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
