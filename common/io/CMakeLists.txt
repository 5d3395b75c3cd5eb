twinlog_library(PUBLIC common_base PRIVATE asio)
