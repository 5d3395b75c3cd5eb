#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeAclsResponse {
  struct Acl {
    std::string principal;
    std::string host;
    AclOperation operation{};
    AclPermission permission_type{};

    static void fields(auto& m, auto& field) {
      each(field, m.principal, m.host, m.operation, m.permission_type);
    }
  };

  struct Resource {
    ResourceType resource_type{};
    std::string resource_name;
    PatternType pattern_type = PatternType::literal;
    std::vector<Acl> acls;

    static void fields(auto& m, auto& field) {
      each(field, m.resource_type, m.resource_name, m.pattern_type, m.acls);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::vector<Resource> resources;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.resources);
  }
};

struct DescribeAclsRequest {
  static constexpr Api api{.key = 29, .name = "DescribeAcls", .versions = {1, 3}, .flexible_since = 2};
  using Response = DescribeAclsResponse;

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

}  // namespace twinlog::protocol
