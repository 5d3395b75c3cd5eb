twinlog_library(
  PUBLIC common_base common_io common_protocol engine_log engine_settings
  PRIVATE common_config common_records)
