#include "mirror/access/acl_rules.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

using client::Acl;
using protocol::AclOperation;
using protocol::AclPermission;
using protocol::PatternType;
using protocol::ResourceType;

bool is_denial(const Acl& acl) { return acl.permission == AclPermission::deny; }

// The operations that a grant stands for on the copy.
std::vector<AclOperation> granted_operations(const Acl& grant, bool is_promoted, bool in_parts) {
  using enum AclOperation;
  if (is_promoted && !in_parts) return {grant.operation};
  std::vector<AclOperation> operations{read, describe, describe_configs};
  if (is_promoted) operations.insert(operations.end(), {write, create, remove, alter, alter_configs});
  std::erase_if(operations, [&](AclOperation operation) { return !allows(grant, operation); });
  if (grant.operation == read) std::erase(operations, describe);
  return operations;
}

// A denial to everyone would bind the mirror too. So the grants that it limits are left out instead.
void add_for_copy(const std::vector<Acl>& on_source, const CopiedResource& copy, const TargetAccess& target,
                  client::Acls& wanted) {
  std::vector<Acl> to_everyone;
  std::ranges::copy_if(on_source, std::back_inserter(to_everyone),
                       [](const Acl& acl) { return is_denial(acl) && acl.principal == every_user; });
  for (Acl acl : on_source) {
    if (target.mirror.contains(acl.principal) || (is_denial(acl) && acl.principal == every_user)) continue;
    acl.resource = copy.name;
    acl.pattern = PatternType::literal;
    if (is_denial(acl)) {
      wanted.insert(acl);
      continue;
    }
    for (const AclOperation operation : granted_operations(acl, copy.is_promoted, !to_everyone.empty())) {
      Acl grant = acl;
      grant.operation = operation;
      const auto limits = [&](const Acl& denial) {
        return (denial.operation == AclOperation::all || allows(grant, denial.operation)) &&
               (denial.host == "*" || grant.host == "*" || denial.host == grant.host);
      };
      if (std::ranges::none_of(to_everyone, limits)) wanted.insert(grant);
    }
  }
}

bool overlap(const Acl& one, const Acl& other) {
  return one.covers(other.type, other.resource, one.operation) ||
         other.covers(one.type, one.resource, other.operation);
}

bool names_own_ids(const Acl& acl, const TargetAccess& target) {
  const Acl mirrors{acl.type, target.mirror_id_prefix, PatternType::prefixed};
  const auto is_anothers = [&](const Acl& own) {
    return own.type == acl.type && !is_denial(own) && own.resource != "*" && own.principal != acl.principal &&
           !target.mirror.contains(own.principal) && overlap(own, acl);
  };
  return (!target.mirror_id_prefix.empty() && overlap(mirrors, acl)) ||
         std::ranges::any_of(target.own, is_anothers);
}

// The patterns stay as they are. Grants are left out with any denial that limits them.
void add_for_writers(const std::vector<Acl>& on_source, const std::set<std::string>& writers,
                     const TargetAccess& target, client::Acls& wanted) {
  std::vector<Acl> kept;
  std::vector<Acl> left_out;
  for (const Acl& acl : on_source) {
    const bool is_writers =
        writers.contains(acl.principal) || writers.contains(every_user) || acl.principal == every_user;
    if (!is_writers || target.mirror.contains(acl.principal)) continue;
    const bool changes_own = acl.type == ResourceType::cluster ? is_denial(acl) && acl.principal == every_user
                                                               : names_own_ids(acl, target);
    (changes_own ? left_out : kept).push_back(acl);
  }
  for (const Acl& acl : kept) {
    const auto limits = [&](const Acl& other) { return is_denial(other) && overlap(other, acl); };
    if (is_denial(acl) || std::ranges::none_of(left_out, limits)) wanted.insert(acl);
  }
}

}  // namespace

client::Acls wanted_acls(const ResourceAcls& on_source, const std::vector<CopiedResource>& copies,
                         const TargetAccess& target) {
  const AclIndex own{target.own};
  client::Acls wanted;
  std::set<std::string> writers;
  for (const CopiedResource& copy : copies) {
    const ResourceType type = copy.source.type;
    client::Acls of_copy;
    add_for_copy(on_source.at(copy.source), copy, target, of_copy);
    for (const Acl& acl : of_copy) {
      if (type == ResourceType::topic && allows(acl, AclOperation::write)) writers.insert(acl.principal);
    }
    if (!of_copy.empty() && target.may_allow_everyone && own.on(type, copy.name).empty()) {
      for (const std::string& principal : target.mirror)
        of_copy.insert(
            {type, copy.name, PatternType::literal, principal, "*", AclOperation::all, AclPermission::allow});
    }
    wanted.merge(of_copy);
  }
  const auto for_writers = on_source.find({ResourceType::transactional_id, ""});
  if (for_writers != on_source.end() && !writers.empty())
    add_for_writers(for_writers->second, writers, target, wanted);
  return wanted;
}

AclChanges changes_to(const client::Acls& wanted, const client::Acls& present, const client::Acls& ours) {
  AclChanges changes;
  std::ranges::set_difference(wanted, present, std::inserter(changes.added, changes.added.end()));
  std::ranges::set_difference(ours, wanted, std::inserter(changes.removed, changes.removed.end()));
  return changes;
}

}  // namespace twinlog::mirror
