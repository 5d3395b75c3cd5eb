twinlog_library(PUBLIC common_report mirror_config PRIVATE Poco::Foundation)
