twinlog_library(
  PUBLIC common_base common_client common_io common_protocol common_records engine_log engine_metadata engine_settings
  PRIVATE common_http common_config common_security Poco::Foundation zookeeper)
