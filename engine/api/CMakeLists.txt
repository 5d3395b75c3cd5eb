twinlog_library(
  PUBLIC common_base common_io common_protocol engine_cluster engine_groups engine_log engine_metadata engine_replica
         engine_transactions
  PRIVATE common_properties common_records common_security engine_settings PkgConfig::re2)
