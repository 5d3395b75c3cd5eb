twinlog_library(PUBLIC mirror_config PRIVATE Poco::JSON)
