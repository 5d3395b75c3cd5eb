#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace twinlog {

// A failure that abandons the operation under way: an I/O fault, malformed bytes, a bad file.
// The text is one line for an operator, and never holds a secret.
// Refusals that callers expect, such as Kafka's error codes, are returned as values instead.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Bytes that break their format or exceed a stated limit.
class Malformed : public Error {
 public:
  using Error::Error;
};

}  // namespace twinlog
