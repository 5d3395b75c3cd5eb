twinlog_library(PUBLIC engine mirror_sync)
