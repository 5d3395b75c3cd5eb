#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct LeaveGroupResponse {
  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) { each(field, m.member_id, m.group_instance_id, m.error_code); }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::vector<Member> members;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(1));
    field(m.error_code);
    field(m.members, since(3));
  }
};

struct LeaveGroupRequest {
  static constexpr Api api{.key = 13, .name = "LeaveGroup", .versions = {0, 5}, .flexible_since = 4};
  using Response = LeaveGroupResponse;

  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    std::optional<std::string> reason;

    static void fields(auto& m, auto& field) {
      field(m.member_id);
      field(m.group_instance_id);
      field(m.reason, since(5));
    }
  };

  std::string group_id;
  std::string member_id;
  std::vector<Member> members;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.member_id, until(2));
    field(m.members, since(3));
  }
};

}  // namespace twinlog::protocol
