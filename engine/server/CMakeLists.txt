twinlog_library(
  PUBLIC common_io common_security engine_api engine_metadata engine_settings
  PRIVATE common_base common_properties engine_cluster Poco::Foundation)
