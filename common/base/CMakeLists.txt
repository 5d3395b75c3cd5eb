twinlog_library(PUBLIC fmt::fmt PRIVATE spdlog::spdlog)
