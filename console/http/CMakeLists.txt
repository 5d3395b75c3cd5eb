twinlog_library(PUBLIC common_base common_security PRIVATE common_config Poco::NetSSL)
