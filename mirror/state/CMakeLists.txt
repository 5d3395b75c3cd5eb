twinlog_library(PUBLIC common_client mirror_policy PRIVATE Poco::JSON)
