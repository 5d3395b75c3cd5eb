#include "engine/metadata/authorizer.h"

#include <algorithm>

#include "common/config/values.h"

namespace twinlog::engine {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::ErrorCode;
using protocol::PatternType;
using protocol::ResourceType;

constexpr std::string_view wildcard = "*";

template <class Enum>
bool within(Enum value, Enum first, Enum last) {
  return first <= value && value <= last;
}

bool covers(const Acl& acl, std::string_view name) {
  if (acl.pattern_type == PatternType::prefixed) return name.starts_with(acl.resource_name);
  return acl.resource_name == name || acl.resource_name == wildcard;
}

// Being allowed to use or change a thing includes being allowed to see it.
bool implies(AclOperation allowed, AclOperation wanted) {
  using enum AclOperation;
  if (wanted == describe_configs) return allowed == alter_configs;
  return wanted == describe && (allowed == read || allowed == write || allowed == remove || allowed == alter);
}

// Visits the ACLs that cover a resource, in time that does not grow with the number of others.
template <class Visit>
void visit_covering(const std::set<Acl>& acls, ResourceType type, std::string_view name, const Visit& visit) {
  const auto visit_pattern = [&](PatternType pattern, std::string_view text) {
    const auto first = acls.lower_bound({type, pattern, std::string{text}});
    for (auto acl = first; acl != acls.end() && acl->resource_type == type && acl->pattern_type == pattern &&
                           acl->resource_name == text;
         ++acl) {
      visit(*acl);
    }
    return first;
  };
  visit_pattern(PatternType::literal, wildcard);
  visit_pattern(PatternType::literal, name);
  // Any shorter prefix of the name is also a prefix of the pattern that sorts just before it.
  while (!name.empty()) {
    const auto first = visit_pattern(PatternType::prefixed, name);
    if (first == acls.begin()) return;
    const Acl& earlier = *std::prev(first);
    if (earlier.resource_type != type || earlier.pattern_type != PatternType::prefixed) return;
    name = {name.begin(), std::ranges::mismatch(name, earlier.resource_name).in1};
  }
}

}  // namespace

ApiError check_acl(const Acl& acl) {
  const auto invalid = [](const char* reason) { return ApiError{ErrorCode::invalid_request, reason}; };
  if (!within(acl.resource_type, ResourceType::topic, ResourceType::user))
    return invalid("Invalid resource type.");
  if (!within(acl.pattern_type, PatternType::literal, PatternType::prefixed)) {
    return invalid("The pattern type must be LITERAL or PREFIXED.");
  }
  if (!within(acl.operation, AclOperation::all, AclOperation::two_phase_commit))
    return invalid("Invalid operation.");
  if (!within(acl.permission, AclPermission::deny, AclPermission::allow)) {
    return invalid("The permission must be ALLOW or DENY.");
  }
  if (acl.resource_name.empty()) return invalid("The resource name must not be empty.");
  if (acl.resource_type == ResourceType::cluster && acl.resource_name != cluster_resource_name) {
    return invalid("The only name for the CLUSTER resource is kafka-cluster.");
  }
  if (acl.principal.find(':') == std::string::npos)
    return invalid("A principal is a type and a name, such as User:alice.");
  // Older versions of the protocol could not list a longer one.
  if (std::max({acl.resource_name.size(), acl.principal.size(), acl.host.size()}) >
      std::numeric_limits<std::int16_t>::max()) {
    return invalid("A name, principal or host has at most 32767 bytes.");
  }
  return {};
}

ApiError AclFilter::check() const {
  if (within(resource_type, ResourceType::any, ResourceType::user) &&
      within(pattern_type, PatternType::any, PatternType::prefixed) &&
      within(operation, AclOperation::any, AclOperation::two_phase_commit) &&
      within(permission, AclPermission::any, AclPermission::allow)) {
    return {};
  }
  return {ErrorCode::invalid_request, "The filter has an unknown element."};
}

bool AclFilter::matches(const Acl& acl) const {
  const bool by_coverage = pattern_type == PatternType::match;
  return (resource_type == ResourceType::any || resource_type == acl.resource_type) &&
         (pattern_type == PatternType::any || by_coverage || pattern_type == acl.pattern_type) &&
         (!resource_name ||
          (by_coverage ? covers(acl, *resource_name) : resource_name == acl.resource_name)) &&
         (!principal || principal == acl.principal) && (!host || host == acl.host) &&
         (operation == AclOperation::any || operation == acl.operation) &&
         (permission == AclPermission::any || permission == acl.permission);
}

bool Authorizer::allow(AclOperation operation, ResourceType type, std::string_view name) const {
  if (unrestricted()) return true;
  bool governed = false;
  bool allowed = false;
  bool denied = false;
  visit_covering(*acls_, type, name, [&](const Acl& acl) {
    governed = true;
    if (applies(acl, operation)) (acl.permission == AclPermission::deny ? denied : allowed) = true;
  });
  return governed ? allowed && !denied : config_->allow_if_no_acl;
}

bool Authorizer::allow_on_some(AclOperation operation, ResourceType type) const {
  // No pattern but the wildcard covers the empty name. A name that ends in a blank is under a prefix, yet is
  // no legal topic that a literal could deny.
  return allow(operation, type, "") || std::ranges::any_of(*acls_, [&](const Acl& acl) {
           return acl.resource_type == type && acl.permission == AclPermission::allow &&
                  applies(acl, operation) &&
                  allow(operation, type,
                        acl.pattern_type == PatternType::prefixed ? acl.resource_name + ' '
                                                                  : acl.resource_name);
         });
}

bool Authorizer::unrestricted() const {
  if (config_->authorizer.empty()) return true;
  for (std::string_view rest = config_->super_users; !rest.empty();) {
    const std::size_t end = std::min(rest.find(';'), rest.size());
    if (properties::trim(rest.substr(0, end)) == principal_) return true;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return false;
}

bool Authorizer::applies(const Acl& acl, AclOperation operation) const {
  if (acl.principal != principal_ && acl.principal != "User:*") return false;
  if (acl.host != host_ && acl.host != wildcard) return false;
  return acl.operation == operation || acl.operation == AclOperation::all ||
         (acl.permission == AclPermission::allow && implies(acl.operation, operation));
}

}  // namespace twinlog::engine
