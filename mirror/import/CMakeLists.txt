twinlog_library(PUBLIC common_base PRIVATE common_properties mirror_config PkgConfig::yaml)
