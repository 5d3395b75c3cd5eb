twinlog_library(
  PUBLIC common_base common_io common_protocol engine_cluster engine_groups engine_log engine_metadata engine_replica
         engine_transactions
  PRIVATE common_config common_records common_security engine_settings PkgConfig::re2)

# The two handlers that are on the data path.
set_source_files_properties(fetch.cc produce.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
