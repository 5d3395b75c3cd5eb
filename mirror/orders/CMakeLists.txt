twinlog_library(PUBLIC mirror_state PRIVATE mirror_sync)
