twinlog_library(
  PUBLIC common_base engine_settings
  PRIVATE common_io engine_api engine_log engine_metadata engine_partition engine_server)
