#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/protocol/error_code.h"

namespace twinlog::client {

// A site or a broker cannot be reached. The log has already said so, once.
class Unreachable : public Error {
 public:
  using Error::Error;
};

// A failure of our own making that is expected to pass.
class Setback : public Error {
 public:
  using Error::Error;
};

// A broker's refusal that ends the operation under way.
class Refusal : public Error {
 public:
  Refusal(protocol::ErrorCode code, std::string_view what) : Error("{}: {}", what, name(code)), code_(code) {}

  [[nodiscard]] protocol::ErrorCode code() const { return code_; }

 private:
  protocol::ErrorCode code_;
};

inline void throw_if_refused(protocol::ErrorCode code, std::string_view what) {
  if (code != protocol::ErrorCode::none) throw Refusal(code, what);
}

// Stands for the result that a response has left out.
inline constexpr protocol::ErrorCode left_out = protocol::ErrorCode::unknown_server_error;

// The error's name, with the broker's own words if it sent any.
inline std::string explain(protocol::ErrorCode code, const std::optional<std::string>& message) {
  if (!message || message->empty()) return std::string{name(code)};
  return fmt::format("{} ({})", name(code), *message);
}

// Whether trying again soon is likely to cure the failure, as after a leader's move.
bool is_passing(const std::exception& failure);

}  // namespace twinlog::client
