twinlog_library(PUBLIC common_base common_client common_records PRIVATE PkgConfig::icu Poco::Foundation)
