#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct JoinGroupResponse {
  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    Bytes metadata;

    static void fields(auto& m, auto& field) {
      field(m.member_id);
      field(m.group_instance_id, since(5));
      field(m.metadata);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::int32_t generation_id = -1;
  std::optional<std::string> protocol_type;
  std::optional<std::string> protocol_name;  // Never null before version 7.
  std::string leader;
  bool skip_assignment = false;
  std::string member_id;
  std::vector<Member> members;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(2));
    field(m.error_code);
    field(m.generation_id);
    field(m.protocol_type, since(7));
    field(m.protocol_name);
    field(m.leader);
    field(m.skip_assignment, since(9));
    field(m.member_id);
    field(m.members);
  }
};

struct JoinGroupRequest {
  static constexpr Api api{.key = 11, .name = "JoinGroup", .versions = {0, 9}, .flexible_since = 6};
  using Response = JoinGroupResponse;

  struct Protocol {
    std::string name;
    Bytes metadata;

    static void fields(auto& m, auto& field) { each(field, m.name, m.metadata); }
  };

  std::string group_id;
  std::int32_t session_timeout_ms = 0;
  std::int32_t rebalance_timeout_ms = -1;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::string protocol_type;
  std::vector<Protocol> protocols;
  std::optional<std::string> reason;

  static void fields(auto& m, auto& field) {
    field(m.group_id);
    field(m.session_timeout_ms);
    field(m.rebalance_timeout_ms, since(1));
    field(m.member_id);
    field(m.group_instance_id, since(5));
    field(m.protocol_type);
    field(m.protocols);
    field(m.reason, since(8));
  }
};

}  // namespace twinlog::protocol
