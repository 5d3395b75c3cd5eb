twinlog_library(PUBLIC console_http PRIVATE common_config OpenSSL::Crypto Poco::Net)
