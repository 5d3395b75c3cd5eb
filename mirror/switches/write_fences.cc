#include "mirror/switches/write_fences.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/switches/acl_fences.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;
using WantedFences = std::map<std::string, Fence>;  // By topic.

// One broker's view of the topics.
struct SeenFences {
  std::map<std::string, client::DescribedConfigs> settings;  // Of the engine.
  std::optional<AclFences> acls;
  std::string failure;  // Why there is neither.
  bool on_target = false;
};

struct FenceChanges {
  std::map<std::string, bool> settings;
  client::Acls added;
  client::Acls removed;
  std::vector<FenceReport> reports;

  [[nodiscard]] bool empty() const { return settings.empty() && added.empty() && removed.empty(); }
};

client::Cluster& site_on(FlowContext& flow, Side side) {
  return side == Side::source ? flow.source_admin : flow.target_admin;
}

WantedFences stored_fences(const State& state, Side side) {
  WantedFences wanted;
  for (const auto& [name, fence] : state.switches().fences) {
    if (name.side == side) wanted[name.topic] = fence;
  }
  return wanted;
}

Task<SeenFences> look_at_fences(client::Cluster& site, const WantedFences& wanted, BrokerId broker) {
  SeenFences seen;
  const auto connection = co_await site.broker(broker);
  if (connection->has_feature(protocol::engine_feature)) {
    std::vector<std::string> topics;
    for (const auto& [topic, fence] : wanted) topics.push_back(topic);
    seen.settings = co_await client::describe_configs(site, topics, broker, records::fenced_key);
    co_return seen;
  }
  const client::Acl all;
  client::DescribedAcls described = co_await client::describe_acls(site, all, broker);
  if (described.outcome.error == ErrorCode::security_disabled) {
    seen.failure = "the site has no authorizer";
  } else if (described.outcome.error == ErrorCode::cluster_authorization_failed) {
    seen.failure = "the mirror may not describe the site's ACLs";
  } else {
    client::throw_if_error(described.outcome.error, "describing ACLs on " + site.alias());
    seen.acls.emplace(std::move(described.acls));
  }
  co_return seen;
}

void choose_acls(const AclFences& acls, const Fence& fence, bool on_target, FenceReport& report,
                 FenceChanges& changes) {
  const AclFence wanted = fence.holds ? acls.wanted(report.topic, fence.mirror_principals) : AclFence{};
  report.by_acls = true;
  // A copy whose grants of Write were withdrawn needs no denial.
  if (wanted.has_writers || !on_target || !acls.has_any_on(report.topic)) report.gap = wanted.gap;
  for (const client::Acl& denial : wanted.denials) {
    report.denied.push_back(denial.principal);
    if (!acls.has(denial)) changes.added.insert(denial);
  }
  for (const client::Acl& denial : acls.marked(report.topic)) {
    if (!wanted.denials.contains(denial)) changes.removed.insert(denial);
  }
}

FenceChanges choose_changes(const std::string& site, const SeenFences& seen, const WantedFences& wanted) {
  FenceChanges changes;
  for (const auto& [topic, fence] : wanted) {
    FenceReport report{.site = site, .topic = topic, .gap = seen.failure};
    if (seen.acls) choose_acls(*seen.acls, fence, seen.on_target, report, changes);
    if (const client::DescribedConfigs* described = find_in(seen.settings, topic)) {
      if (described->outcome.error == ErrorCode::unknown_topic_or_partition) continue;
      const client::TopicConfig* setting = find_in(described->configs, std::string{records::fenced_key});
      if (!described->outcome.ok()) {
        report.gap = "its settings cannot be read: " + described->outcome.text();
      } else if ((setting != nullptr && setting->value == "true") != fence.holds) {
        changes.settings[topic] = fence.holds;
      }
    }
    if (fence.holds) changes.reports.push_back(std::move(report));
  }
  return changes;
}

client::Acls markers_of(const client::Acls& denials) {
  client::Acls markers;
  for (const client::Acl& denial : denials) markers.insert(fence_marker(denial));
  return markers;
}

// Returns whether the site has taken all. A fence that it refuses becomes a gap.
Task<bool> change_settings(client::Cluster& site, FenceChanges& changes) {
  bool are_all_taken = true;
  for (const auto& [topic, holds] : changes.settings) {
    const client::ConfigChanges change{
        {std::string{records::fenced_key}, holds ? std::optional<std::string>{"true"} : std::nullopt}};
    const client::ApiError outcome = co_await client::alter_configs(site, topic, change);
    if (!holds || retriable(outcome.error))
      client::throw_if_error(outcome.error,
                             fmt::format("changing the fence of {} on {}", topic, site.alias()));
    if (outcome.ok()) continue;
    are_all_taken = false;
    std::ranges::find(changes.reports, topic, &FenceReport::topic)->gap =
        "the site refuses the fence: " + outcome.text();
  }
  co_return are_all_taken;
}

// A marker is made before its denial and removed after it, so that no denial is ever taken for the
// operator's.
Task<bool> change_acls(client::Cluster& site, FenceChanges& changes) {
  for (const client::Acls& acls : std::vector{changes.removed, markers_of(changes.removed)}) {
    const client::ApiError outcome = co_await client::delete_acls(site, acls);
    client::throw_if_error(outcome.error, "removing a fence's ACLs on " + site.alias());
  }
  for (const client::Acls& acls : std::vector{markers_of(changes.added), changes.added}) {
    const client::ApiError outcome = co_await client::create_acls(site, acls);
    if (outcome.ok()) continue;
    if (retriable(outcome.error)) client::throw_if_error(outcome.error, "creating ACLs on " + site.alias());
    for (FenceReport& report : changes.reports)
      report = {
          .site = report.site, .topic = report.topic, .gap = "the site refuses the ACLs: " + outcome.text()};
    co_return false;
  }
  co_return true;
}

// Each broker learns of a change by itself, a moment after the controller.
Task<> await_broker(client::Cluster& site, const WantedFences& wanted, BrokerId broker) {
  constexpr Duration longest_wait{5000};
  for (const Instant deadline = steady_now() + longest_wait; steady_now() < deadline;) {
    const SeenFences seen = co_await look_at_fences(site, wanted, broker);
    if (choose_changes(site.alias(), seen, wanted).empty()) co_return;
    co_await io::sleep_for(Duration{50});
  }
  throw Error("it has not learnt of the change");
}

Task<> await_brokers(client::Cluster& site, const WantedFences& wanted, FenceChanges& changes) {
  co_await site.describe_brokers();
  const std::map<BrokerId, Address> brokers = site.brokers();
  for (const auto& [broker, address] : brokers) {
    try {
      co_await await_broker(site, wanted, broker);
    } catch (const Error& failure) {
      for (FenceReport& report : changes.reports) {
        if (report.gap.empty())
          report.gap = fmt::format("broker {} may not have it: {}", broker.value, failure.what());
      }
    }
  }
}

Task<> change_fences(client::Cluster& site, const WantedFences& wanted, FenceChanges& changes) {
  if (changes.empty()) co_return;
  const bool has_settings = co_await change_settings(site, changes);
  const bool has_acls = co_await change_acls(site, changes);
  if (has_settings && has_acls) co_await await_brokers(site, wanted, changes);
}

}  // namespace

Fence fence_for(const FlowSettings& flow, Side side) {
  const bool on_source = side == Side::source;
  return {true,
          {principal_of(on_source ? flow.source : flow.target),
           principal_of(on_source ? flow.source_admin : flow.target_admin)}};
}

Task<std::vector<FenceReport>> preview_fences(FlowContext& flow, Side side, std::set<std::string> topics) {
  WantedFences wanted;
  for (const std::string& topic : topics) wanted[topic] = fence_for(flow.settings, side);
  if (wanted.empty()) co_return std::vector<FenceReport>{};
  client::Cluster& site = site_on(flow, side);
  const SeenFences seen = co_await look_at_fences(site, wanted, BrokerId{});
  co_return choose_changes(site.alias(), seen, wanted).reports;
}

Task<std::vector<FenceReport>> apply_fences(FlowContext& flow, Side side) {
  WantedFences wanted = stored_fences(flow.state(), side);
  if (wanted.empty()) co_return std::vector<FenceReport>{};
  client::Cluster& site = site_on(flow, side);
  SeenFences seen = co_await look_at_fences(site, wanted, BrokerId{});
  seen.on_target = side == Side::target;
  // A change is stored before it is applied. So state that is read after the site never undoes a newer
  // change.
  co_await flow.store.follow();
  wanted = stored_fences(flow.state(), side);
  for (auto& [topic, fence] : wanted) {
    if (fence.mirror_principals.empty())
      fence.mirror_principals = fence_for(flow.settings, side).mirror_principals;
  }
  FenceChanges changes = choose_changes(site.alias(), seen, wanted);
  if (!changes.empty() && side == Side::source && has_promotion_before(flow.state(), Timestamp::max())) {
    co_await flow.neighbours.read_source();
    co_await flow.store.follow();
    const WantedFences now = stored_fences(flow.state(), side);
    std::erase_if(wanted, [&](const auto& entry) {
      const Fence* stored = find_in(now, entry.first);
      return stored == nullptr || stored->holds != entry.second.holds ||
             is_failed_back_by_force(flow, entry.first);
    });
    changes = choose_changes(site.alias(), seen, wanted);
  }
  co_await change_fences(site, wanted, changes);
  co_return changes.reports;
}

Task<> lift_fences(client::Cluster& site, std::set<std::string> topics) {
  WantedFences wanted;
  for (const std::string& topic : topics) wanted[topic] = {};
  if (wanted.empty()) co_return;
  const SeenFences seen = co_await look_at_fences(site, wanted, BrokerId{});
  FenceChanges changes = choose_changes(site.alias(), seen, wanted);
  co_await change_fences(site, wanted, changes);
}

}  // namespace twinlog::mirror
