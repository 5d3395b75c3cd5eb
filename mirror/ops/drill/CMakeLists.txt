twinlog_library(PUBLIC mirror_config mirror_ops_commands PRIVATE mirror_ops_verify PkgConfig::yaml Poco::Foundation)
