#include "mirror/ops/status/flow_status.h"

#include <algorithm>

#include "common/client/errors.h"
#include "mirror/ops/status/copy_risks.h"
#include "mirror/ops/status/gateway_status.h"
#include "mirror/ops/status/group_status.h"
#include "mirror/ops/status/link_status.h"
#include "mirror/ops/status/standby_risks.h"
#include "mirror/ops/status/switch_risks.h"
#include "mirror/ops/status/target_contents.h"
#include "mirror/ops/status/topic_risks.h"
#include "mirror/ops/status/unrescued.h"
#include "mirror/switches/retirement.h"
#include "mirror/sync/forced_failback.h"
#include "mirror/sync/internal_settings.h"

namespace twinlog::mirror {
namespace {

Task<> add_access_risks(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  try {
    co_await add_acl_risks(flow, snapshot.topics(), status.risks);
    co_await add_user_risks(flow, status.risks);
  } catch (const Error& failure) {
    if (flow.settings.sync_topic_acls || failure.code() != protocol::ErrorCode::cluster_authorization_failed)
      throw;
    status.left_out["ACLs"].emplace_back("sync.topic.acls.enabled = false");
  }
}

Task<> or_unchecked(Task<> check, std::string what, FlowStatus& status) {
  try {
    co_await std::move(check);
  } catch (const Error& failure) {
    status.risks.push_back({Risk::not_checked, std::move(what), failure.what(),
                            "run it again, or grant the ACLs that `twinlog check --connect` lists"});
  }
}

Task<> add_workers(FlowContext& flow, FlowStatus& status) { status.workers = co_await live_workers(flow); }

Task<> add_state_risks(FlowContext& flow, FlowStatus& status) {
  const std::vector<Risk> risks = co_await find_internal_settings_risks(flow);
  status.risks.insert(status.risks.end(), risks.begin(), risks.end());
}

template <class Item, class Value>
std::optional<Value> fold(const std::vector<Item>& items, std::optional<Value> Item::* member, auto counts,
                          auto combine) {
  Value total{0};
  for (const Item& item : items) {
    if (!counts(item)) continue;
    const std::optional<Value>& value = item.*member;
    if (!value) return std::nullopt;
    total = combine(total, *value);
  }
  return total;
}

bool is_not_promoted(const LinkReport& link) { return link.state != LinkState::promoted; }

Task<> add_unrescued(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  const Unrescued risks = co_await find_unrescued(flow, snapshot);
  for (const auto& [source, risk] : risks) status.risks.push_back(risk);
}

Task<> add_forced_failback(FlowContext& flow, FlowStatus& status) {
  const std::optional<Risk> risk = co_await find_forced_failback(flow);
  if (risk) status.risks.push_back(*risk);
}

}  // namespace

FlowVerdict FlowStatus::verdict() const {
  const auto is_known = [](const Risk& risk) { return risk.kind != Risk::not_checked; };
  if (std::ranges::any_of(risks, is_known)) return FlowVerdict::at_risk;
  return risks.empty() && source_failure.empty() ? FlowVerdict::ready : FlowVerdict::unknown;
}

std::optional<std::int64_t> FlowStatus::lag() const {
  if (links.empty() && !source_failure.empty()) return std::nullopt;
  return fold(links, &LinkReport::lag, is_not_promoted, std::plus{});
}

std::optional<Duration> FlowStatus::lag_time() const {
  if (!lag()) return std::nullopt;
  return fold(links, &LinkReport::lag_time, is_not_promoted, std::ranges::max);
}

std::optional<std::int64_t> FlowStatus::last_known_lag() const {
  std::int64_t total = 0;
  bool is_whole = !links.empty() || source_failure.empty();
  for (const LinkReport& link : links) {
    if (!is_not_promoted(link)) continue;
    is_whole = is_whole && (link.lag || link.last_known_lag);
    total += link.lag.value_or(link.last_known_lag.value_or(0));
  }
  // It is a lower bound, so a part of it still says something.
  return is_whole || total > 0 ? std::optional{total} : std::nullopt;
}

Timestamp FlowStatus::lag_seen() const {
  Timestamp oldest = no_timestamp;
  for (const LinkReport& link : links) {
    if (link.last_known_lag && (oldest == no_timestamp || link.lag_seen < oldest)) oldest = link.lag_seen;
  }
  return oldest;
}

FlowVerdict verdict_of(const std::vector<FlowStatus>& flows, const std::vector<std::string>& failures) {
  const auto any_is = [&](FlowVerdict verdict) {
    return std::ranges::count(flows, verdict, &FlowStatus::verdict) > 0;
  };
  if (any_is(FlowVerdict::at_risk)) return FlowVerdict::at_risk;
  return any_is(FlowVerdict::unknown) || flows.empty() || !failures.empty() ? FlowVerdict::unknown
                                                                            : FlowVerdict::ready;
}

std::optional<std::int64_t> FlowStatus::read_again() const {
  if (!source_failure.empty() || std::ranges::count(risks, "groups", &Risk::name) > 0) return std::nullopt;
  return fold(
      groups, &GroupReport::read_again, [](const GroupReport& group) { return group.read_again.has_value(); },
      std::plus{});
}

Task<std::set<std::string>> live_workers(FlowContext& flow) {
  return client::group_members(flow.target_groups, flow.settings.group_id);
}

Task<> add_standby_risks(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  co_await or_unchecked(add_access_risks(flow, snapshot, status), "rights", status);
  if (flow.settings.sync_quotas) co_await or_unchecked(add_quota_risks(flow, status.risks), "quotas", status);
  if (flow.settings.sync_schemas)
    co_await or_unchecked(add_schema_risks(flow, status.risks), "schemas", status);
}

Task<FlowStatus> read_status(FlowContext& flow, const Choice& choice) {
  FlowSnapshot snapshot = co_await take_best_snapshot(flow, data_topics(flow, choice.topics));
  FlowStatus status{.source = flow.settings.source_alias,
                    .target = flow.settings.target_alias,
                    .source_failure = snapshot.source_failure,
                    .guarantee = guarantee_of(flow.settings, nullptr)};
  for (const auto& [started, drill] : flow.state().commands().drills)
    status.drills.insert(status.drills.begin(), drill);
  const std::optional<TopicPartition> retirement = co_await find_retirement(flow);
  if (retirement) {
    status.risks.push_back(
        {"retired", flow.settings.name(), "it copies nothing", explain_retirement(flow.settings)});
    co_return status;
  }
  if (snapshot.has_source) co_await or_unchecked(add_forced_failback(flow, status), "failbacks", status);
  // The other risks would take the wrong site for live.
  if (status.verdict() == FlowVerdict::at_risk) {
    co_await add_links(flow, snapshot, choice, status);
    co_return status;
  }
  add_switch_risks(flow, snapshot, choice, status);
  status.gateways = flow.state().gateways().reports;
  std::ranges::move(find_gateway_risks(flow, snapshot, wall_now()), std::back_inserter(status.risks));
  co_await or_unchecked(add_workers(flow, status), "workers", status);
  co_await add_links(flow, snapshot, choice, status);
  co_await or_unchecked(add_writers(flow, snapshot, status), "writers", status);
  co_await or_unchecked(add_open_transactions(flow, snapshot, status), "transactions", status);
  add_copy_risks(flow, snapshot, choice, status);
  co_await or_unchecked(add_unrescued(flow, snapshot, status), "writers", status);
  co_await or_unchecked(add_local_strays(flow, snapshot, choice, status), "writers", status);
  co_await or_unchecked(add_lost_replays(flow, snapshot, status), "replays", status);
  co_await add_stale_topics(flow, snapshot, status);
  co_await or_unchecked(add_state_risks(flow, status), "internal topics", status);
  if (snapshot.has_source)
    co_await or_unchecked(add_dropped_records(flow, snapshot, status), "retention", status);
  co_await or_unchecked(add_settings_risks(flow, snapshot, choice, status.risks), "topic settings", status);
  co_await or_unchecked(add_groups(flow, snapshot, choice, status), "groups", status);
  if (snapshot.has_source) co_await add_standby_risks(flow, snapshot, status);
  co_return status;
}

Task<Readiness> read_readiness(FlowContext& flow) {
  const Choice everything;
  const FlowStatus status = co_await read_status(flow, everything);
  Readiness readiness{status.verdict()};
  for (const Risk& risk : status.risks) ++readiness.risks[risk.kind];
  co_return readiness;
}

}  // namespace twinlog::mirror
