twinlog_library(PUBLIC common_base common_records PRIVATE PkgConfig::rdkafka)
