twinlog_library(
  PUBLIC common_base engine_settings
  PRIVATE common_io engine_api engine_control engine_log engine_metadata engine_partition engine_quorum
          engine_replication engine_server)
