twinlog_library(PUBLIC common_config common_io common_protocol common_security PRIVATE asio common_http OpenSSL::Crypto Poco::Foundation)
