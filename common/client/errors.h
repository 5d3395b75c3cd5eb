#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/protocol/api_error.h"

namespace twinlog::client {

using protocol::ApiError;

// For an error code that ends the operation under way.
inline Error kafka_error(protocol::ErrorCode code, std::string_view what) {
  return {{ErrorKind::kafka, code}, fmt::format("{}: {}", what, name(code))};
}

inline void throw_if_error(protocol::ErrorCode code, std::string_view what) {
  if (code != protocol::ErrorCode::none) throw kafka_error(code, what);
}

// Stands for the result that a response has left out.
inline constexpr protocol::ErrorCode left_out = protocol::ErrorCode::unknown_server_error;

// Whether trying again soon is likely to cure the failure, as after a leader election.
inline bool is_retriable(const Error& failure) {
  if (failure.is(ErrorKind::kafka)) return retriable(failure.code());
  return failure.is(ErrorKind::connection) || failure.is(ErrorKind::unreachable) ||
         failure.is(ErrorKind::retriable) || failure.is(ErrorKind::state_lost);
}

}  // namespace twinlog::client
