twinlog_library(
  PUBLIC common_base common_io common_protocol engine_cluster engine_metadata engine_replica
  PRIVATE common_records engine_settings)
