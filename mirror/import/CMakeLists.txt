twinlog_library(PUBLIC common_base PRIVATE common_config mirror_config PkgConfig::yaml)
