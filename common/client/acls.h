#pragma once

#include <set>

#include "common/client/topics.h"
#include "common/protocol/field.h"

namespace twinlog::client {

// In a filter, empty text and `any` match all.
struct Acl {
  protocol::ResourceType type = protocol::ResourceType::any;
  std::string resource;
  protocol::PatternType pattern = protocol::PatternType::any;
  std::string principal;
  std::string host;
  protocol::AclOperation operation = protocol::AclOperation::any;
  protocol::AclPermission permission = protocol::AclPermission::any;

  // Whether it grants or denies that operation on that resource.
  [[nodiscard]] bool covers(protocol::ResourceType wanted, const std::string& name,
                            protocol::AclOperation asked) const;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.type, m.resource, m.pattern, m.principal, m.host, m.operation, m.permission);
  }
  friend auto operator<=>(const Acl&, const Acl&) = default;
};

using Acls = std::set<Acl>;

struct DescribedAcls {
  ApiError outcome;  // SECURITY_DISABLED if the site has no authorizer.
  Acls acls;
};

// Asks that broker, or else any.
Task<DescribedAcls> describe_acls(Cluster& cluster, Acl filter, BrokerId broker = {});
// Each ends at the first refusal, and is safe to repeat.
Task<ApiError> create_acls(Cluster& cluster, const Acls& acls);
Task<ApiError> delete_acls(Cluster& cluster, const Acls& acls);

}  // namespace twinlog::client
