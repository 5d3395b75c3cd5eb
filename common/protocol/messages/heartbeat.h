#pragma once

#include <optional>
#include <string>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct HeartbeatResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(1));
    field(m.error_code);
  }
};

struct HeartbeatRequest {
  static constexpr Api api{.key = 12, .name = "Heartbeat", .versions = {0, 4}, .flexible_since = 4};
  using Response = HeartbeatResponse;

  std::string group_id;
  std::int32_t generation_id = 0;
  std::string member_id;
  std::optional<std::string> group_instance_id;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.generation_id);
    field(m.member_id);
    field(m.group_instance_id, since(3));
  }
};

}  // namespace twinlog::protocol
