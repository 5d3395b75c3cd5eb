#include "mirror/switches/acl_fences.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinlog::mirror {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::PatternType;
using protocol::ResourceType;

const std::string anonymous = "User:ANONYMOUS";

client::Acl denial_of(const std::string& topic, const std::string& principal) {
  return {ResourceType::topic, topic, PatternType::literal, principal, "*", AclOperation::write,
          AclPermission::deny};
}

}  // namespace

AclFences::AclFences(client::Acls acls) : acls_(std::move(acls)) {
  for (const client::Acl& acl : acls_) {
    if (acl.pattern == PatternType::prefixed || acl.resource == "*") on_many_.push_back(acl);
    if (acl.permission != AclPermission::allow) continue;
    if (acl.covers(ResourceType::cluster, acl.resource, AclOperation::alter)) admins_.insert(acl.principal);
    if (acl.resource.starts_with("mm2-") &&
        acl.covers(ResourceType::topic, acl.resource, AclOperation::write))
      mirrors_.insert(acl.principal);
  }
}

std::vector<client::Acl> AclFences::on_name(const std::string& topic) const {
  std::vector<client::Acl> found;
  const client::Acl least{ResourceType::topic, topic, PatternType::literal};
  for (auto acl = acls_.lower_bound(least); acl != acls_.end() && acl->type == least.type &&
                                            acl->resource == topic && acl->pattern == least.pattern;
       ++acl)
    found.push_back(*acl);
  return found;
}

client::Acls AclFences::marked(const std::string& topic) const {
  client::Acls denials;
  for (const client::Acl& marker : on_name(fence_marker(denial_of(topic, "")).resource))
    denials.insert(denial_of(topic, marker.principal));
  return denials;
}

AclFence AclFences::wanted(const std::string& topic,
                           const std::vector<std::string>& mirror_principals) const {
  std::vector<client::Acl> candidates = on_name(topic);
  candidates.insert(candidates.end(), on_many_.begin(), on_many_.end());
  std::set<std::string> writers;
  for (const client::Acl& acl : candidates) {
    if (acl.permission == AclPermission::allow && acl.covers(ResourceType::topic, topic, AclOperation::write))
      writers.insert(acl.principal);
  }
  const auto is_mirror = [&](const std::string& principal) {
    return std::ranges::count(mirror_principals, principal) > 0;
  };
  AclFence fence;
  std::vector<std::string> gaps;
  bool has_applications = false;
  for (const std::string& principal : writers) {
    const client::Acl denial = denial_of(topic, principal);
    if (principal == every_user) {
      gaps.emplace_back("everyone may write to it");
    } else if (is_mirror(principal) || mirrors_.contains(principal)) {
      if (principal == anonymous) gaps.emplace_back("clients with no login share the mirror's principal");
    } else if (is_mirror("") && admins_.contains(principal)) {
      gaps.push_back(principal + " may be the mirror's own principal");
    } else {
      has_applications = true;
      if (!has(denial) || has(fence_marker(denial))) fence.denials.insert(denial);
    }
  }
  fence.has_writers = has_applications || !gaps.empty();
  if (!fence.has_writers) {
    gaps.emplace_back(
        "no ACL names its writers, so they are super users, use the mirror's principal, or rely on "
        "allow.everyone.if.no.acl.found");
  }
  fence.gap = fmt::format("{}", fmt::join(gaps, "; "));
  return fence;
}

}  // namespace twinlog::mirror
