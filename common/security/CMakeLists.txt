twinlog_library(PUBLIC common_base common_io PRIVATE common_properties OpenSSL::SSL PkgConfig::gssapi)
