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

    static void fields(auto& m, auto& field) {
      field(m.error_code);
      field(m.error_message);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.results);
  }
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
      field(m.resource_type);
      field(m.resource_name);
      field(m.resource_pattern_type);
      field(m.principal);
      field(m.host);
      field(m.operation);
      field(m.permission_type);
    }
  };

  std::vector<Creation> creations;

  static void fields(auto& m, auto& field) { field(m.creations); }
};

}  // namespace twinlog::protocol
