#pragma once

#include <optional>
#include <string>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct UnregisterBrokerResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.error_code, m.error_message); }
};

struct UnregisterBrokerRequest {
  static constexpr Api api{.key = 64, .name = "UnregisterBroker", .versions = {0, 0}, .flexible_since = 0};
  using Response = UnregisterBrokerResponse;

  BrokerId broker_id;

  static void fields(auto& m, auto& field) { field(m.broker_id); }
};

}  // namespace twinlog::protocol
