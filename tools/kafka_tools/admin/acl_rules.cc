#include "tools/kafka_tools/admin/acl_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/config/values.h"
#include "common/protocol/names.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::AclOperation;
using protocol::AclPermission;
using protocol::PatternType;
using protocol::ResourceType;
using Operations = std::set<AclOperation>;
using Words = std::vector<std::string>;

template <class Enum, std::size_t size>
using Names = std::array<std::pair<Enum, std::string_view>, size>;

constexpr auto type_names = std::to_array<std::pair<ResourceType, std::string_view>>({
    {ResourceType::topic, "Topic"},
    {ResourceType::group, "Group"},
    {ResourceType::cluster, "Cluster"},
    {ResourceType::transactional_id, "TransactionalId"},
    {ResourceType::delegation_token, "DelegationToken"},
    {ResourceType::user, "User"},
});
constexpr auto pattern_names = std::to_array<std::pair<PatternType, std::string_view>>({
    {PatternType::literal, "literal"},
    {PatternType::prefixed, "prefixed"},
    {PatternType::any, "any"},
    {PatternType::match, "match"},
});

template <class Enum, std::size_t size>
std::string_view name_in(const Names<Enum, size>& names, Enum value) {
  const auto found = std::ranges::find_if(names, [&](const auto& entry) { return entry.first == value; });
  return found == names.end() ? "Unknown" : found->second;
}

// DESCRIBE_CONFIGS is DescribeConfigs.
template <class Enum, std::size_t size>
Enum parse_name(const Names<Enum, size>& names, std::string_view text, std::string_view option) {
  std::string word = properties::lower_case(properties::trim(text));
  std::erase(word, '_');
  std::vector<std::string_view> all;
  for (const auto& [value, name] : names) {
    if (properties::lower_case(name) == word) return value;
    all.push_back(name);
  }
  throw Error("{} takes one of {}", option, fmt::join(all, ", "));
}

// Those that a broker ever checks on the type.
Operations operations_on(ResourceType type) {
  using enum AclOperation;
  switch (type) {
    case ResourceType::topic:
      return {all, read, write, create, remove, alter, describe, describe_configs, alter_configs};
    case ResourceType::group: return {all, read, remove, describe, describe_configs, alter_configs};
    case ResourceType::cluster:
      return {all,           create,          alter, describe, cluster_action, describe_configs,
              alter_configs, idempotent_write};
    case ResourceType::transactional_id: return {all, write, describe, two_phase_commit};
    case ResourceType::user: return {all, create_tokens, describe_tokens};
    default: return {all, describe};
  }
}

// An empty one would match everything in a filter.
std::string nonempty(std::string_view text, std::string_view what) {
  if (properties::trim(text).empty()) throw Error("{} is empty; write '*' for the wildcard", what);
  return std::string{properties::trim(text)};
}

std::string principal_of(const std::string& text) {
  if (text.find(':') == std::string::npos) throw Error("a principal has a type: write User:{}", text);
  return std::string{properties::trim(text)};
}

Acls resources_of(const AclOptions& options) {
  const PatternType pattern = options.pattern_type.empty() ? PatternType::literal
                                                           : parse_name(pattern_names, options.pattern_type,
                                                                        "--resource-pattern-type");
  Acls resources;
  const auto add = [&](ResourceType type, const Words& names) {
    for (const std::string& name : names)
      resources.insert({type, nonempty(name, "a resource's name"), pattern});
  };
  add(ResourceType::topic, options.topics);
  add(ResourceType::group, options.groups);
  add(ResourceType::transactional_id, options.transactional_ids);
  add(ResourceType::delegation_token, options.delegation_tokens);
  add(ResourceType::user, options.user_principals);
  if (options.cluster || options.idempotent)
    resources.insert({ResourceType::cluster, "kafka-cluster", PatternType::literal});
  return resources;
}

Operations operations_of_roles(const AclOptions& options, ResourceType type) {
  using enum AclOperation;
  Operations operations;
  if (options.producer && type == ResourceType::topic) operations = {write, describe, create};
  if (options.producer && type == ResourceType::transactional_id) operations = {write, describe};
  if (options.idempotent && type == ResourceType::cluster) operations = {idempotent_write};
  if (options.consumer && type == ResourceType::topic) operations.insert({read, describe});
  if (options.consumer && type == ResourceType::group) operations.insert(read);
  if (operations.empty()) {
    throw Error("--{} says nothing about a resource of the type {}; use --operation in a second command",
                options.producer ? "producer" : "consumer", name_in(type_names, type));
  }
  return operations;
}

Operations operations_for(const AclOptions& options, ResourceType type, AclOperation unless_given) {
  if (options.producer || options.consumer) return operations_of_roles(options, type);
  Operations operations;
  for (const std::string& word : options.operations)
    operations.insert(parse_name(protocol::operation_names, word, "--operation"));
  return operations.empty() ? Operations{unless_given} : operations;
}

void check_fit(const AclOptions& options, const Acls& resources) {
  if (resources.empty())
    throw Error("name a resource with --topic, --group, --cluster or --transactional-id");
  if (!options.allowed_hosts.empty() && options.allowed.empty())
    throw Error("--allow-host needs --allow-principal");
  if (!options.denied_hosts.empty() && options.denied.empty())
    throw Error("--deny-host needs --deny-principal");
  if (options.idempotent && !options.producer) throw Error("--idempotent needs --producer");
  if (!options.producer && !options.consumer) return;
  if (!options.operations.empty() || !options.denied.empty() || options.allowed.empty())
    throw Error(
        "--producer and --consumer take --allow-principal, and neither --operation nor --deny-principal");
  if (options.topics.empty()) throw Error("--producer and --consumer need --topic");
  if (options.consumer && options.groups.empty()) throw Error("--consumer needs --group");
}

void add_for_principals(Acl acl, const Words& principals, const Words& hosts, Acls& acls) {
  for (const std::string& principal : principals) {
    acl.principal = principal_of(principal);
    for (const std::string& host : hosts.empty() ? Words{"*"} : hosts) {
      acl.host = nonempty(host, "a host");
      acls.insert(acl);
    }
  }
}

// Without principals, filters for whoever holds them.
Acls expand(const AclOptions& options) {
  const Acls resources = resources_of(options);
  check_fit(options, resources);
  const bool is_anyones = options.allowed.empty() && options.denied.empty();
  Acls acls;
  for (Acl acl : resources) {
    for (const AclOperation operation :
         operations_for(options, acl.type, is_anyones ? AclOperation::any : AclOperation::all)) {
      acl.operation = operation;
      if (is_anyones) {
        acls.insert(acl);
        continue;
      }
      acl.permission = AclPermission::allow;
      add_for_principals(acl, options.allowed, options.allowed_hosts, acls);
      acl.permission = AclPermission::deny;
      add_for_principals(acl, options.denied, options.denied_hosts, acls);
    }
  }
  return acls;
}

}  // namespace

Acls acls_to_add(const AclOptions& options) {
  Acls acls = expand(options);
  for (const Acl& acl : acls) {
    if (acl.principal.empty()) throw Error("--add needs --allow-principal or --deny-principal");
    if (acl.pattern != PatternType::literal && acl.pattern != PatternType::prefixed)
      throw Error("with --add, --resource-pattern-type is literal or prefixed");
    const Operations possible = operations_on(acl.type);
    if (possible.contains(acl.operation)) continue;
    std::vector<std::string_view> names;
    for (const AclOperation operation : possible)
      names.push_back(name_in(protocol::operation_names, operation));
    throw Error("the operations on a {} are {}", name_in(type_names, acl.type), fmt::join(names, ", "));
  }
  return acls;
}

Acls filters_to_remove(const AclOptions& options) { return expand(options); }

Acls filters_to_list(const AclOptions& options) {
  Acls resources = resources_of(options);
  if (resources.empty()) resources.emplace();
  if (options.listed.empty()) return resources;
  Acls filters;
  for (Acl filter : resources) {
    for (const std::string& principal : options.listed) {
      filter.principal = principal_of(principal);
      filters.insert(filter);
    }
  }
  return filters;
}

report::Table table_of(std::string name, const Acls& acls) {
  report::Table table{std::move(name)};
  for (const Acl& acl : acls) {
    table.add({{"resource_type", name_in(type_names, acl.type)},
               {"resource", acl.resource},
               {"pattern", name_in(pattern_names, acl.pattern)},
               {"principal", acl.principal},
               {"host", acl.host},
               {"operation", name_in(protocol::operation_names, acl.operation)},
               {"permission", acl.permission == AclPermission::allow ? "Allow" : "Deny"}});
  }
  return table;
}

}  // namespace twinlog::mirror::admin
