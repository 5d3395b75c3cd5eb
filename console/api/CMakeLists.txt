twinlog_library(
  PUBLIC console_access mirror_ops_status
  PRIVATE tools_kafka_tools_admin mirror_ops_failover mirror_ops_commands mirror_ops_verify Poco::JSON)
