twinlog_library(PUBLIC fmt::fmt PRIVATE Poco::Foundation Poco::JSON spdlog::spdlog)
