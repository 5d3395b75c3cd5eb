#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct SyncGroupResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> protocol_type;
  std::optional<std::string> protocol_name;
  Bytes assignment;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(1));
    field(m.error_code);
    field(m.protocol_type, since(5));
    field(m.protocol_name, since(5));
    field(m.assignment);
  }
};

struct SyncGroupRequest {
  static constexpr Api api{.key = 14, .name = "SyncGroup", .versions = {0, 5}, .flexible_since = 4};
  using Response = SyncGroupResponse;

  struct Assignment {
    std::string member_id;
    Bytes assignment;

    static void fields(auto& m, auto& field) { each(field, m.member_id, m.assignment); }
  };

  std::string group_id;
  std::int32_t generation_id = 0;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::optional<std::string> protocol_type;
  std::optional<std::string> protocol_name;
  std::vector<Assignment> assignments;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.generation_id);
    field(m.member_id);
    field(m.group_instance_id, since(3));
    field(m.protocol_type, since(5));
    field(m.protocol_name, since(5));
    field(m.assignments);
  }
};

}  // namespace twinlog::protocol
