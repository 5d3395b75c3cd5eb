#include "mirror/access/site_acls.h"

#include "common/client/topics.h"

namespace twinlog::mirror {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::PatternType;

std::string principal_of(const client::SiteSettings& site) {
  using security::Mechanism;
  const auto& [tls, sasl] = site.security;
  if (!sasl) return tls && tls->keys.given() ? "" : "User:ANONYMOUS";
  const bool names_a_user = sasl->mechanism == Mechanism::plain ||
                            sasl->mechanism == Mechanism::scram_sha_256 ||
                            sasl->mechanism == Mechanism::scram_sha_512;
  return names_a_user ? "User:" + sasl->username : "";
}

client::Acl fence_marker(client::Acl denial) {
  denial.resource = "__twinlog-fence." + denial.resource;
  return denial;
}

Task<std::optional<client::Acls>> read_acls(client::Cluster& site) {
  const client::Acl all;
  const client::DescribedAcls described = co_await client::describe_acls(site, all);
  if (described.outcome.error == protocol::ErrorCode::security_disabled) co_return std::nullopt;
  client::throw_if_error(described.outcome.error, "describing ACLs on " + site.alias());
  client::Acls acls = described.acls;
  for (const client::Acl& acl : described.acls) {
    if (acls.erase(fence_marker(acl)) > 0) acls.erase(acl);
  }
  co_return acls;
}

Task<std::optional<bool>> may_allow_everyone(client::Cluster& site) {
  co_await site.describe_brokers();
  const client::TopicConfigs configs = co_await client::describe_broker(site, site.brokers().begin()->first);
  if (configs.empty()) co_return std::nullopt;
  const client::TopicConfig* config = find_in(configs, "allow.everyone.if.no.acl.found");
  co_return config != nullptr && config->value != "false";
}

AclIndex::AclIndex(const client::Acls& acls) {
  for (const client::Acl& acl : acls) {
    acls_.emplace(std::tuple{acl.type, acl.pattern, acl.resource}, acl);
    if (acl.pattern == PatternType::prefixed) prefix_sizes_.insert(acl.resource.size());
  }
}

std::vector<client::Acl> AclIndex::on(protocol::ResourceType type, const std::string& name) const {
  std::vector<client::Acl> found;
  const auto add = [&](PatternType pattern, const std::string& resource) {
    for (auto [entry, end] = acls_.equal_range({type, pattern, resource}); entry != end; ++entry)
      found.push_back(entry->second);
  };
  add(PatternType::literal, name);
  if (name != "*") add(PatternType::literal, "*");
  for (const std::size_t size : prefix_sizes_) {
    if (size <= name.size()) add(PatternType::prefixed, name.substr(0, size));
  }
  return found;
}

bool allows(const client::Acl& grant, AclOperation operation) {
  using enum AclOperation;
  const AclOperation granted = grant.operation;
  if (grant.permission != AclPermission::allow) return false;
  if (granted == operation || granted == all) return true;
  if (operation == describe)
    return granted == read || granted == write || granted == remove || granted == alter;
  return operation == describe_configs && granted == alter_configs;
}

bool may(std::span<const client::Acl> acls, const std::string& principal, const std::string& host,
         AclOperation operation) {
  bool is_allowed = false;
  for (const client::Acl& acl : acls) {
    if ((acl.principal != principal && acl.principal != every_user) || (acl.host != host && acl.host != "*"))
      continue;
    if (acl.permission == AclPermission::deny &&
        (acl.operation == operation || acl.operation == AclOperation::all))
      return false;
    is_allowed |= allows(acl, operation);
  }
  return is_allowed;
}

}  // namespace twinlog::mirror
