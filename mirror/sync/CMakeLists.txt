twinlog_library(PUBLIC mirror_link PRIVATE common_config)
