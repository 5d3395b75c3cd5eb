twinlog_library(PUBLIC mirror_config mirror_orders PRIVATE mirror_verify PkgConfig::yaml Poco::Foundation)
