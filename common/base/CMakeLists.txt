twinlog_library(PUBLIC fmt::fmt PRIVATE Poco::Foundation spdlog::spdlog)
