#include "mirror/ops/status/switch_risks.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/ops/status/chosen_flows.h"
#include "mirror/ops/status/inactive_site.h"
#include "mirror/ops/status/lost_replays.h"

namespace twinlog::mirror {
namespace {

std::string out_options(const FlowSettings& flow) {
  return fmt::format("--from {} --to {}", flow.source_alias, flow.target_alias);
}
std::string reverse_options(const FlowSettings& flow) {
  return fmt::format("--from {} --to {}", flow.target_alias, flow.source_alias);
}

const std::string& alias_of(const FlowSettings& flow, Side side) {
  return side == Side::source ? flow.source_alias : flow.target_alias;
}

void add_unread(const FlowSettings& flow, const RescueName& name, const Rescue& rescue, FlowStatus& status) {
  const std::vector<std::string> groups = rescue.groups_that_miss();
  const std::string_view no_reader =
      rescue.is_off_live_site ? "the live site's groups cannot" : "no group has";
  const bool is_merged_later = rescue.is_compacted && name.side == Side::source;
  status.risks.push_back({"unread rescued records", to_string(name.partition),
                          fmt::format("{} took {} that {} read", alias_of(flow, name.side),
                                      report::count_of(rescue.open_records(), "record"),
                                      groups.empty() ? no_reader : "these groups have not") +
                              (groups.empty() ? "" : ": " + report::some_of(groups)),
                          is_merged_later ? "`twinlog failback` merges them into the table"
                                          : fmt::format("run `twinlog rescued {}` with --replay or --dismiss",
                                                        out_options(flow))});
}

// Whether applications have left the topic on that side, and are not meant to use both.
bool is_left(const FlowContext& flow, const std::string& topic, Side side) {
  const TopicPolicy& policy = flow.topics;
  const Phase phase = phase_of(policy, flow.state(), topic);
  if (flow.settings.opposite_topics.accepts(topic) || policy.is_overridden(topic) || live_side(phase) == side)
    return false;
  const TopicEra* era = flow.state().switches().last_era(topic);
  return side == Side::source ? phase != Phase::retired && policy.covers(topic)
                              : era != nullptr && phase == Phase::mirroring;
}

Task<std::vector<std::string>> find_stale_topics(FlowContext& flow, const FlowSnapshot& snapshot,
                                                 client::SiteSettings site) {
  limit_source_wait(site);
  client::Cluster cluster{site};
  StateStore store{cluster, flow.settings.source_alias};
  co_await store.load();
  const TopicPolicy policy{{}, &store.state().commands().overrides};
  std::vector<std::string> stale;
  for (const std::string& topic : snapshot.topics()) {
    const Phase phase = phase_of(policy, store.state(), topic);
    if ((phase == Phase::promoted || phase == Phase::retired) &&
        store.state().progress({topic, 0}) != nullptr && !flow.topics.is_on_hold(topic))
      stale.push_back(topic);
  }
  if (stale.empty() || !snapshot.has_source) co_return stale;
  // A two-way flow goes on feeding the source.
  co_await flow.neighbours.read_source();
  const State* back = flow.neighbours.into_source(site.alias);
  std::erase_if(stale, [&](const std::string& topic) {
    const LinkProgress* link = back == nullptr ? nullptr : back->progress({topic, 0});
    return link != nullptr && link->position.failover_ranges.empty();
  });
  co_return stale;
}

}  // namespace

std::string cure_of_group_left(const FlowSettings& flow, Side side, const std::string& group,
                               const std::set<std::string>& topics) {
  return fmt::format(
      "stop it, and run `twinlog {} --topics '{}' --groups {}`",
      side == Side::source ? "failover " + out_options(flow) : "failback " + reverse_options(flow),
      fmt::join(exactly(topics).include(), ","), group);
}

void add_switch_risks(const FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                      FlowStatus& status) {
  const FlowSettings& settings = flow.settings;
  const Switches& switches = flow.state().switches();
  if (const Step& step = switches.step(); step.is_open()) {
    status.under_way =
        fmt::format("{}, since {}", step.event.title(), report::Cell{step.event.started}.text());
    status.risks.push_back(
        {"switch under way", settings.name(), status.under_way,
         "let it end; if its command has died, a worker or the next command finishes or undoes it"});
  }
  for (const auto& [name, rescue] : switches.rescues) {
    if (rescue.is_unread() && choice.topics.accepts(rescue.topic)) add_unread(settings, name, rescue, status);
  }
  for (const std::string& topic : gained_topics(flow, snapshot.target)) {
    if (choice.topics.accepts(topic) && !snapshot.source.contains(topic) &&
        !settings.opposite_topics.accepts(topic) && !settings.is_reverse_only &&
        phase_of(flow.topics, flow.state(), topic) == Phase::promoted)
      status.risks.push_back({"no second copy", topic,
                              fmt::format("it was made on {} after the failover, and is not copied anywhere",
                                          settings.target_alias),
                              fmt::format("run `twinlog reverse {}`", reverse_options(settings))});
  }
}

void add_stray_groups(const FlowContext& flow, const Choice& choice, const SiteGroups& on_source,
                      const SiteGroups& on_target, FlowStatus& status) {
  const FlowSettings& settings = flow.settings;
  std::map<std::pair<std::string, Side>, std::vector<std::string>> left;
  for (const auto& [name, side] : flow.state().switches().groups_left) {
    if (choice.groups.accepts(name.group) && data_topics(flow, choice.topics)(name.topic))
      left[{name.group, side}].push_back(name.topic);
  }
  for (const auto& [name, topics] : left) {
    const auto& [group, side] = name;
    status.risks.push_back(
        {"group not moved", group,
         fmt::format("it was left on {} when {} moved", alias_of(settings, side), report::some_of(topics)),
         cure_of_group_left(settings, side, group, {topics.begin(), topics.end()})});
  }
  for (const Side side : {Side::source, Side::target}) {
    const SiteGroups& groups = side == Side::source ? on_source : on_target;
    for (const std::string& group : groups.live) {
      if (!settings.groups.accepts(group) || left.contains({group, side}) ||
          !groups.positions.contains(group))
        continue;
      // A group that only the target has reads the copy on purpose.
      if (side == Side::target && !on_source.positions.contains(group)) continue;
      std::set<std::string> topics;
      for (const auto& [partition, committed] : groups.positions.at(group)) {
        std::vector<TopicPartition> sources =
            side == Side::source ? std::vector<TopicPartition>{} : flow.state().links_into(partition);
        sources.push_back(partition);
        if (choice.topics.accepts(sources.front().topic) && is_left(flow, sources.front().topic, side))
          topics.insert(partition.topic);
      }
      if (topics.empty()) continue;
      status.risks.push_back(
          {"stray consumers", group,
           fmt::format("it has members on {}, where {} is not live", alias_of(settings, side),
                       report::some_of({topics.begin(), topics.end()})),
           fmt::format("point them at {}",
                       alias_of(settings, side == Side::source ? Side::target : Side::source))});
    }
  }
}

Task<> add_local_strays(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                        FlowStatus& status) {
  const std::vector<RescueRanges> found =
      co_await strays_in_local_topics(flow, snapshot, data_topics(flow, choice.topics));
  for (const RescueRanges& each : found) {
    const OffsetRange& range = each.ranges.front();
    if (range.end <= each.rescue.counted_end) continue;  // They are unread rescued records.
    status.risks.push_back(
        {"stray writes", to_string(each.name.partition),
         fmt::format("{} has taken writes since the last switch that {} lacks ({} offsets)", status.target,
                     status.source, range.end - std::max(range.first, each.rescue.counted_end)),
         fmt::format("stop its writers on {}, and run `twinlog rescued {}` with --replay or --dismiss",
                     status.target, out_options(flow.settings))});
  }
}

Task<> add_lost_replays(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  const LostReplays lost = co_await find_lost_replays(flow, snapshot);
  for (const auto& [name, kept] : lost) {
    const Rescue* rescue = find_in(flow.state().switches().rescues, name);
    if (rescue == nullptr) continue;
    const std::string records = report::count_of(rescue->ended_records - kept.records, "record");
    const std::string& site = alias_of(flow.settings, rescue->replayed_on);
    status.risks.push_back(
        {"unread rescued records", to_string(name.partition),
         snapshot.has_source ? fmt::format("{} has lost {} of their replay", site, records)
                             : fmt::format("{} lacks {} of their replay on {}", status.target, records, site),
         fmt::format("run `twinlog rescued {}` with --replay{}, or with --dismiss",
                     out_options(flow.settings), snapshot.has_source ? "" : " once " + site + " responds")});
  }
}

Task<> add_stale_topics(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  const std::vector<client::SiteSettings> sites = flow.settings.other_targets;
  const auto look = [&](std::size_t index) -> Task<> {
    const std::string& alias = sites[index].alias;
    std::vector<std::string> stale;
    try {
      stale = co_await find_stale_topics(flow, snapshot, sites[index]);
    } catch (const Error& failure) {
      // That flow's own status says so, and it is no risk to this one.
      log::debug("{}: cannot read the flow to {}: {}", flow.settings.name(), alias, failure.what());
    }
    if (stale.empty()) co_return;
    status.risks.push_back(
        {"stale source", report::some_of(stale),
         fmt::format("it is failed over from {} to {}, so {} gets none of its new records", status.source,
                     alias, status.target),
         fmt::format("run `twinlog reverse --from {0} --to {1}`, or feed {2} from {0} as the runbook shows",
                     alias, status.source, status.target)});
  };
  co_await io::for_each_index(sites.size(), sites.size(), look);
}

}  // namespace twinlog::mirror
