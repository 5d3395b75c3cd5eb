#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ListGroupsResponse {
  struct Group {
    std::string group_id;
    std::string protocol_type;
    std::string group_state;
    std::string group_type;

    static void fields(auto& m, auto& field) {
      field(m.group_id);
      field(m.protocol_type);
      field(m.group_state, since(4));
      field(m.group_type, since(5));
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::vector<Group> groups;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms, since(1));
    field(m.error_code);
    field(m.groups);
  }
};

struct ListGroupsRequest {
  static constexpr Api api{.key = 16, .name = "ListGroups", .versions = {0, 5}, .flexible_since = 3};
  using Response = ListGroupsResponse;

  std::vector<std::string> states_filter;
  std::vector<std::string> types_filter;

  static void fields(auto& m, auto& field) {
    field(m.states_filter, since(4));
    field(m.types_filter, since(5));
  }
};

}  // namespace twinlog::protocol
