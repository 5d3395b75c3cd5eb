#pragma once

#include <gmock/gmock.h>

#include "common/base/error.h"

namespace twinlog {

inline auto throws(ErrorKind kind, const std::string& words = "") {
  const auto is_of_kind = [kind](const Error& failure) { return failure.is(kind); };
  return ::testing::Throws<Error>(::testing::AllOf(
      ::testing::Truly(is_of_kind), ::testing::Property(&Error::what, ::testing::HasSubstr(words))));
}

}  // namespace twinlog
