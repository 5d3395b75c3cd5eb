twinlog_library(
  PUBLIC console_access mirror_status
  PRIVATE mirror_admin mirror_failover mirror_orders mirror_verify Poco::JSON)
