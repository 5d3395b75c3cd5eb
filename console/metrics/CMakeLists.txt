twinlog_library(PUBLIC mirror_sync PRIVATE PkgConfig::prometheus)
