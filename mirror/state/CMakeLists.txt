twinlog_library(PUBLIC common_client PRIVATE Poco::JSON)
