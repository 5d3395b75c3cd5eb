twinlog_library(
  PUBLIC common_base common_client common_properties mirror_model
  PRIVATE engine Poco::Foundation)
