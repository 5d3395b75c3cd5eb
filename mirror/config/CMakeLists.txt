twinlog_library(
  PUBLIC common_base common_client common_config common_server mirror_model
  PRIVATE engine Poco::Foundation)
