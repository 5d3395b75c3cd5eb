twinlog_library(
  PUBLIC common_base
  PRIVATE PkgConfig::isal PkgConfig::lz4 PkgConfig::snappy PkgConfig::zstd ZLIB::ZLIB)
