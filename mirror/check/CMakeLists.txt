twinlog_library(PUBLIC mirror_config mirror_sync PRIVATE Poco::JSON)
# GCC 12 takes Asio's allocation of coroutine frames for a mismatch once it has inlined only one half of it.
target_compile_options(mirror_check PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
