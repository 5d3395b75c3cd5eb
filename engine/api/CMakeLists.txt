twinlog_library(
  PUBLIC common_base common_io common_protocol common_security engine_groups engine_log engine_metadata engine_settings
  PRIVATE common_properties engine_control engine_partition engine_peers engine_replication engine_transactions
          PkgConfig::re2)
