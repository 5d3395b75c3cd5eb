twinlog_library(
  PUBLIC common_io common_protocol common_records engine_settings
  PRIVATE engine_metadata engine_partition PkgConfig::re2 Poco::Foundation)
