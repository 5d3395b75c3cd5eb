#include "mirror/access/quota_sync.h"

#include <algorithm>

#include "common/protocol/messages/alter_client_quotas.h"
#include "common/protocol/messages/describe_client_quotas.h"
#include "common/protocol/messages/describe_user_scram_credentials.h"
#include "mirror/access/site_acls.h"

namespace twinlog::mirror {
namespace {

// Without defaults, and without the quotas of addresses.
Task<Quotas> read_quotas(client::Cluster& site) {
  const protocol::DescribeClientQuotasRequest request;
  const auto connection = co_await site.any_broker();
  const auto response = co_await connection->call(request);
  client::throw_if_error(response.error_code, "describing quotas on " + site.alias());
  Quotas quotas;
  if (!response.entries) co_return quotas;
  for (const auto& entry : *response.entries) {
    QuotaName name;
    bool is_named = true;
    for (const auto& [type, text] : entry.entity) {
      is_named = is_named && text && type != protocol::quota_ip;
      (type == protocol::quota_user ? name.user : name.client_id) = text;
    }
    for (const auto& [key, value] : entry.values) {
      name.key = key;
      if (is_named) quotas[name] = value;
    }
  }
  co_return quotas;
}

bool is_mirrors(const FlowSettings& flow, const QuotaName& name) {
  const auto names = [&](const client::SiteSettings* site) {
    return name.user ? "User:" + *name.user == principal_of(*site) : name.client_id == site->client_id;
  };
  return std::ranges::any_of(std::array{&flow.source, &flow.source_admin, &flow.target, &flow.target_admin},
                             names);
}

Task<> alter_quotas(client::Cluster& site, const QuotaChanges& changes) {
  std::map<QuotaName, protocol::AlterClientQuotasRequest::Entry> by_entity;
  for (const auto& [name, value] : changes) {
    auto& entry = by_entity[{name.user, name.client_id}];
    if (entry.ops.empty() && name.user) entry.entity.push_back({protocol::quota_user, name.user});
    if (entry.ops.empty() && name.client_id)
      entry.entity.push_back({protocol::quota_client_id, name.client_id});
    entry.ops.push_back({name.key, value.value_or(0), !value});
  }
  protocol::AlterClientQuotasRequest request;
  for (auto& [entity, entry] : by_entity) request.entries.push_back(std::move(entry));
  const auto connection = co_await site.any_broker();
  const auto response = co_await connection->call(request);
  for (const auto& entry : response.entries)
    client::throw_if_error(entry.error_code, "setting quotas on " + site.alias());
}

using Credentials = std::set<std::pair<std::string, std::int8_t>>;  // Users with their mechanisms.

Task<Credentials> read_users(client::Cluster& site) {
  const protocol::DescribeUserScramCredentialsRequest request;
  Credentials users;
  const auto connection = co_await site.any_broker();
  if (!connection->version_of(protocol::DescribeUserScramCredentialsRequest::api)) co_return users;
  const auto response = co_await connection->call(request);
  client::throw_if_error(response.error_code, "describing users on " + site.alias());
  for (const auto& result : response.results) {
    for (const auto& credential : result.credential_infos) users.emplace(result.user, credential.mechanism);
  }
  co_return users;
}

}  // namespace

QuotaChanges quota_changes(const Quotas& source, const Quotas& target, const Quotas& ours) {
  const auto is_targets_own = [&](const QuotaName& name) {
    return target.contains(name) && (!ours.contains(name) || ours.at(name) != target.at(name));
  };
  QuotaChanges changes;
  for (const auto& [name, value] : source) {
    const bool is_set = target.contains(name) && target.at(name) == value;
    const bool is_unstored = is_set && ours.contains(name) && ours.at(name) != value;
    if (is_unstored || (!is_set && !is_targets_own(name))) changes[name] = value;
  }
  for (const auto& [name, value] : ours) {
    if (!source.contains(name) && !is_targets_own(name)) changes[name] = std::nullopt;
  }
  return changes;
}

Task<QuotaChanges> plan_quotas(FlowContext& flow) {
  Quotas source = co_await read_quotas(flow.source_admin);
  const Quotas target = co_await read_quotas(flow.target_admin);
  if (!flow.settings.opposite_topics.include().empty()) co_await flow.neighbours.read_source();
  co_await flow.store.refresh();
  const State& state = flow.state();
  // The target is live, or the source is not the one that was mirrored.
  if (!state.commands().overrides.promoted_topics.empty() || state.source_cluster() != flow.source_admin.id())
    co_return QuotaChanges{};
  const State* opposite = flow.neighbours.into_source(flow.settings.target_alias);
  std::erase_if(source, [&](const auto& entry) {
    const double* made = opposite == nullptr ? nullptr : find_in(opposite->standby().our_quotas, entry.first);
    return is_mirrors(flow.settings, entry.first) || (made != nullptr && *made == entry.second);
  });
  co_return quota_changes(source, target, state.standby().our_quotas);
}

// A new quota is stored before it is set, and a changed one after, so that a crash makes none look foreign.
Task<> sync_quotas(FlowContext& flow) {
  const QuotaChanges changes = co_await plan_quotas(flow);
  if (changes.empty()) co_return;
  for (const auto& [name, value] : changes) {
    if (!flow.state().standby().our_quotas.contains(name))
      flow.journal().note(state_record::our_quota(name, value));
  }
  co_await flow.store.store_notes();
  co_await alter_quotas(flow.target_admin, changes);
  for (const auto& [name, value] : changes) flow.journal().note(state_record::our_quota(name, value));
  co_await flow.store.store_notes();
}

Task<std::vector<std::string>> find_missing_users(FlowSites& flow) {
  Credentials users = co_await read_users(flow.source_admin);
  std::erase_if(users, [&](const auto& user) { return is_mirrors(flow.settings, {user.first}); });
  std::vector<std::string> missing;
  if (users.empty()) co_return missing;
  const Credentials there = co_await read_users(flow.target_admin);
  for (const auto& user : users) {
    if (!there.contains(user) && (missing.empty() || missing.back() != user.first))
      missing.push_back(user.first);
  }
  co_return missing;
}

}  // namespace twinlog::mirror
