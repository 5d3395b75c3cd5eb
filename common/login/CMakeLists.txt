twinlog_library(
  PUBLIC common_base common_http common_security
  PRIVATE common_config OpenSSL::Crypto Poco::Foundation)
