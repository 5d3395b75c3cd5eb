#pragma once

#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DeleteGroupsResponse {
  struct Result {
    std::string group_id;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) { each(field, m.group_id, m.error_code); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.results); }
};

struct DeleteGroupsRequest {
  static constexpr Api api{.key = 42, .name = "DeleteGroups", .versions = {0, 2}, .flexible_since = 2};
  using Response = DeleteGroupsResponse;

  std::vector<std::string> groups_names;

  static void fields(auto& m, auto& field) { field(m.groups_names); }
};

}  // namespace twinlog::protocol
