twinlog_library(
  PUBLIC common_base common_http common_security
  PRIVATE common_properties OpenSSL::Crypto Poco::Foundation Poco::JSON)
