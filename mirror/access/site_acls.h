#pragma once

// Reading a site's ACLs, and asking what they allow.

#include <map>
#include <optional>
#include <span>

#include "common/client/acls.h"

namespace twinlog::mirror {

inline const std::string every_user = "User:*";

// The principal that a broker gives this client by default. Empty if the settings do not tell.
std::string principal_of(const client::SiteSettings& site);

// A denial is part of a fence if the site also has its marker: the same ACL, on a name that no topic has. So
// every flow can tell it from the operator's own.
client::Acl fence_marker(client::Acl denial);

// The site's ACLs, without those of fences. Nothing if it has no authorizer. Throws ErrorKind::kafka.
Task<std::optional<client::Acls>> read_acls(client::Cluster& site);

// Whether allow.everyone.if.no.acl.found may be true: Kafka shows that it is set, and hides the value.
// Nothing if the broker's settings cannot be read.
Task<std::optional<bool>> may_allow_everyone(client::Cluster& site);

// Finds the ACLs that apply to a resource.
class AclIndex {
 public:
  explicit AclIndex(const client::Acls& acls);

  [[nodiscard]] std::vector<client::Acl> on(protocol::ResourceType type, const std::string& name) const;

 private:
  std::multimap<std::tuple<protocol::ResourceType, protocol::PatternType, std::string>, client::Acl> acls_;
  std::set<std::size_t> prefix_sizes_;
};

// Whether the grant allows the operation, by itself or as Read allows Describe.
bool allows(const client::Acl& grant, protocol::AclOperation operation);
// As Kafka's authorizer decides for a resource that has these ACLs. A host of `*` is one that no ACL names.
bool may(std::span<const client::Acl> acls, const std::string& principal, const std::string& host,
         protocol::AclOperation operation);

}  // namespace twinlog::mirror
