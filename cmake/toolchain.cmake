# Language level, optimisation and the compiler cache.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# GCC's garbage collector takes about 7% of a build. With this, it starts only at 768 MB.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=393216>)

# Most of the time goes into headers, so the files of a folder are compiled as one. Their private names must differ.
option(CMAKE_UNITY_BUILD "Compile the files of each library together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

add_library(twinlog_warnings INTERFACE)
target_compile_options(twinlog_warnings INTERFACE
  -Wall -Wextra -Wconversion
  -Wno-missing-field-initializers # Designated initialisers leave defaulted members out on purpose.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> # GCC 12 reports plain string concatenation (GCC bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage> # It takes the source files of a unity build for headers.
  # It also takes coroutine frames for mismatched allocations, when it inlines only one side.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>
  $<$<CXX_COMPILER_ID:Clang>:-Wno-sign-conversion> # GCC leaves this out of -Wconversion.
  $<$<BOOL:${TWINLOG_WERROR}>:-Werror>)
