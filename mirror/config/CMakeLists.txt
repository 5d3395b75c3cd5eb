twinlog_library(
  PUBLIC common_base common_client common_config mirror_model
  PRIVATE engine Poco::Foundation)
