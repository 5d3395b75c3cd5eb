twinlog_library(PUBLIC common_report mirror_config mirror_sync PRIVATE Poco::Foundation)
