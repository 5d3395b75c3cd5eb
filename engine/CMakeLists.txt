twinlog_library(
  PUBLIC common_base engine_api engine_settings
  PRIVATE common_io engine_cluster engine_replica)
