twinlog_library(PUBLIC common_base)
