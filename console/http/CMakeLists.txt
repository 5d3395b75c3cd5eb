twinlog_library(PUBLIC common_base common_security PRIVATE common_properties Poco::JSON Poco::NetSSL)
