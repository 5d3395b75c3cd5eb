# A release optimises fully only the libraries that work on every batch, record or link. -Og compiles the rest in three
# quarters of the time.
set(TWINLOG_DATA_PATH
  common_base common_client common_io common_protocol common_rdkafka common_records common_security common_server
  console_metrics engine_log engine_replica gateway mirror_link mirror_model mirror_ops_verify mirror_pipeline
  tools_kafka_tools_clients tools_mirror_maker1)

function(twinlog_set_optimisation target)
  if(NOT target IN_LIST TWINLOG_DATA_PATH)
    # At this level GCC cannot follow a std::optional, and warns of uninitialised values in it.
    target_compile_options(${target} PRIVATE
      "$<$<CONFIG:Release>:-Og;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>>")
  endif()
endfunction()

# The linker keeps the first copy of an inline function or template, so the optimised objects go first.
function(twinlog_link_data_path_first program)
  foreach(library ${TWINLOG_DATA_PATH})
    target_link_options(${program} PRIVATE "$<$<CONFIG:Release>:$<TARGET_OBJECTS:${library}>>")
  endforeach()
endfunction()
