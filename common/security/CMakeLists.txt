twinlog_library(PUBLIC common_base common_config common_io PRIVATE OpenSSL::SSL PkgConfig::gssapi)
