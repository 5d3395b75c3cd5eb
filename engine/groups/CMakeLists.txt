twinlog_library(
  PUBLIC common_base common_io common_protocol common_records engine_settings
  PRIVATE engine_metadata engine_replica PkgConfig::re2)
