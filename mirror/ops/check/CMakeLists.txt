twinlog_library(PUBLIC mirror_config mirror_sync PRIVATE Poco::JSON)
