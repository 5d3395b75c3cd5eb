twinlog_library(PUBLIC mirror_state)
