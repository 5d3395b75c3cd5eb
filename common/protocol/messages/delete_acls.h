#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DeleteAclsResponse {
  struct MatchingAcl {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    ResourceType resource_type{};
    std::string resource_name;
    PatternType pattern_type = PatternType::literal;
    std::string principal;
    std::string host;
    AclOperation operation{};
    AclPermission permission_type{};

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.error_message, m.resource_type, m.resource_name, m.pattern_type,
           m.principal, m.host, m.operation, m.permission_type);
    }
  };

  struct FilterResult {
    ErrorCode error_code{};
    std::optional<std::string> error_message;
    std::vector<MatchingAcl> matching_acls;

    static void fields(auto& m, auto& field) { each(field, m.error_code, m.error_message, m.matching_acls); }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<FilterResult> filter_results;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.filter_results); }
};

struct DeleteAclsRequest {
  static constexpr Api api{.key = 31, .name = "DeleteAcls", .versions = {1, 3}, .flexible_since = 2};
  using Response = DeleteAclsResponse;

  struct Filter {
    ResourceType resource_type_filter{};
    std::optional<std::string> resource_name_filter;
    PatternType pattern_type_filter = PatternType::literal;
    std::optional<std::string> principal_filter;
    std::optional<std::string> host_filter;
    AclOperation operation{};
    AclPermission permission_type{};

    static void fields(auto& m, auto& field) {
      each(field, m.resource_type_filter, m.resource_name_filter, m.pattern_type_filter, m.principal_filter,
           m.host_filter, m.operation, m.permission_type);
    }
  };

  std::vector<Filter> filters;

  static void fields(auto& m, auto& field) { field(m.filters); }
};

}  // namespace twinlog::protocol
