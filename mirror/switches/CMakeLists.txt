twinlog_library(PUBLIC mirror_sync)
