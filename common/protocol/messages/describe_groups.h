#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeGroupsResponse {
  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    std::string client_id;
    std::string client_host;
    Bytes member_metadata;
    Bytes member_assignment;

    static void fields(auto& m, auto& field) {
      field(m.member_id);
      field(m.group_instance_id, since(4));
      field(m.client_id);
      field(m.client_host);
      field(m.member_metadata);
      field(m.member_assignment);
    }
  };

  struct Group {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::string group_id;
    std::string group_state;
    std::string protocol_type;
    std::string protocol_data;
    std::vector<Member> members;
    std::int32_t authorized_operations = operations_not_requested;

    static void fields(auto& m, auto& field) {
      field(m.error_code);
      field(m.error_message, since(6));
      field(m.group_id);
      field(m.group_state);
      field(m.protocol_type);
      field(m.protocol_data);
      field(m.members);
      field(m.authorized_operations, since(3));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(1));
    field(m.groups);
  }
};

struct DescribeGroupsRequest {
  static constexpr Api api{.key = 15, .name = "DescribeGroups", .versions = {0, 6}, .flexible_since = 5};
  using Response = DescribeGroupsResponse;

  std::vector<std::string> groups;
  bool include_authorized_operations = false;

  static void fields(auto& m, auto& field) {
    field(m.groups);
    field(m.include_authorized_operations, since(3));
  }
};

}  // namespace twinlog::protocol
