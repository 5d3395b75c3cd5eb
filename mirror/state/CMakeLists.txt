twinlog_library(PUBLIC common_client mirror_policy PRIVATE Poco::JSON)
# GCC 12 takes Asio's allocation of coroutine frames for a mismatch once it has inlined only one half of it.
target_compile_options(mirror_state INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
