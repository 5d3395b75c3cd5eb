twinlog_library(
  PUBLIC common_base common_io common_security engine_api engine_metadata engine_settings
  PRIVATE common_properties common_protocol Poco::Foundation)
