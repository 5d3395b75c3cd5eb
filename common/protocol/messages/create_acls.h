#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct CreateAclsResponse {
  struct Result {
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) { each(field, m.error_code, m.error_message); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.results); }
};

struct CreateAclsRequest {
  static constexpr Api api{.key = 30, .name = "CreateAcls", .versions = {1, 3}, .flexible_since = 2};
  using Response = CreateAclsResponse;

  struct Creation {
    ResourceType resource_type{};
    std::string resource_name;
    PatternType resource_pattern_type = PatternType::literal;
    std::string principal;
    std::string host;
    AclOperation operation{};
    AclPermission permission_type{};

    static void fields(auto& m, auto& field) {
      each(field, m.resource_type, m.resource_name, m.resource_pattern_type, m.principal, m.host, m.operation,
           m.permission_type);
    }
  };

  std::vector<Creation> creations;

  static void fields(auto& m, auto& field) { field(m.creations); }
};

}  // namespace twinlog::protocol
