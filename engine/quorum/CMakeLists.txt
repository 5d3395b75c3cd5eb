twinlog_library(
  PUBLIC common_io engine_metadata engine_peers
  PRIVATE common_properties common_records common_security Poco::Foundation Poco::JSON zookeeper)
