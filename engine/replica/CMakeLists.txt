twinlog_library(
  PUBLIC common_base common_io common_protocol common_records engine_cluster engine_log engine_metadata
         engine_settings)
