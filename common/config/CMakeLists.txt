twinlog_library(PUBLIC common_base PRIVATE Poco::Foundation)
