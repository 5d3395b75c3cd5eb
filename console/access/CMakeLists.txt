twinlog_library(PUBLIC console_http PRIVATE common_properties OpenSSL::Crypto Poco::Net)
