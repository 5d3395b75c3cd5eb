twinlog_library(
  PUBLIC common_base common_protocol common_records common_server
  PRIVATE common_config)
