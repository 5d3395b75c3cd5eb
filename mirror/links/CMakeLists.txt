twinlog_library(PUBLIC mirror_lanes)
