twinlog_library(PUBLIC common_rdkafka mirror_admin PRIVATE Poco::JSON)
