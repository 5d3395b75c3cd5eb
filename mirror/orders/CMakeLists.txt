twinlog_library(PUBLIC mirror_status)
