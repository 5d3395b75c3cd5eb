twinlog_library(PUBLIC common_report mirror_config mirror_sync PRIVATE PkgConfig::yaml Poco::Foundation)
