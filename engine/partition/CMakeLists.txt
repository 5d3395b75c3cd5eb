twinlog_library(PUBLIC common_io common_protocol engine_log)
# GCC 12 takes Asio's coroutine frames for mismatched allocations when it inlines only one side.
target_compile_options(engine_partition PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
