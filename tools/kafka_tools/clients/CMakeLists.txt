twinlog_library(PUBLIC common_rdkafka tools_kafka_tools_admin PRIVATE Poco::JSON)
