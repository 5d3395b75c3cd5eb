twinlog_library(PUBLIC common_client mirror_model PRIVATE Poco::JSON)
