#pragma once

#include <set>

#include "engine/metadata/api_error.h"
#include "engine/settings/broker_config.h"

namespace twinlog::engine {

inline constexpr std::string_view cluster_resource_name = "kafka-cluster";

// Whether the ACL may be stored.
ApiError check_acl(const Acl& acl);

// Picks ACLs to list or delete. A missing text matches all.
struct AclFilter {
  protocol::ResourceType resource_type{};
  protocol::PatternType pattern_type{};
  std::optional<std::string> resource_name;
  std::optional<std::string> principal;
  std::optional<std::string> host;
  protocol::AclOperation operation{};
  protocol::AclPermission permission{};

  [[nodiscard]] ApiError check() const;
  [[nodiscard]] bool matches(const Acl& acl) const;
};

// From either of the messages that carry one.
template <class Message>
AclFilter filter_of(const Message& message) {
  return {message.resource_type_filter, message.pattern_type_filter, message.resource_name_filter,
          message.principal_filter,     message.host_filter,         message.operation,
          message.permission_type};
}

// Decides what one client may do, as Kafka's StandardAuthorizer does: a DENY ACL overrides an ALLOW.
// A view: its arguments must outlive it.
class Authorizer {
 public:
  Authorizer(const AccessConfig& config, const std::set<Acl>& acls, std::string_view principal,
             std::string_view host)
      : config_(&config), acls_(&acls), principal_(principal), host_(host) {}

  [[nodiscard]] bool allow(protocol::AclOperation operation, protocol::ResourceType type,
                           std::string_view name) const;
  // Whether there is any name for which allow() holds.
  [[nodiscard]] bool allow_on_some(protocol::AclOperation operation, protocol::ResourceType type) const;

 private:
  [[nodiscard]] bool unrestricted() const;
  [[nodiscard]] bool applies(const Acl& acl, protocol::AclOperation operation) const;

  const AccessConfig* config_;
  const std::set<Acl>* acls_;
  std::string_view principal_;
  std::string_view host_;
};

}  // namespace twinlog::engine
