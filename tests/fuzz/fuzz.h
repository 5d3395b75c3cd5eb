#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>

#include "common/base/error.h"

namespace twinlog {

// Each program defines this. A crash, a hang or an exception that escapes is a finding.
void fuzz(FuzzedDataProvider& input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::printf("broken promise: %s\n", promise);
  std::fflush(stdout);
  std::abort();
}

// Runs work that may refuse its input in the way that its contract says. `other` allows any Error.
template <ErrorKind kind = ErrorKind::malformed>
void allowing(const auto& work) {
  try {
    work();
  } catch (const Error& failure) {
    if (kind != ErrorKind::other && !failure.is(kind)) throw;
  }
}

}  // namespace twinlog

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input{data, size};
  twinlog::fuzz(input);
  return 0;
}
