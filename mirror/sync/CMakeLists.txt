twinlog_library(PUBLIC mirror_links)
