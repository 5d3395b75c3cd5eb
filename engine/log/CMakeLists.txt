twinlog_library(
  PUBLIC common_base common_protocol common_records engine_settings)
