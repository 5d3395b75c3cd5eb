#include "mirror/ops/failover/promotion_report.h"

#include <algorithm>

#include "mirror/ops/status/streams_applications.h"

namespace twinlog::mirror {
namespace {

// What the target has gained since the link last stored its progress, if that may be copies.
std::int64_t count_unplaced(const LinkSnapshot& link) {
  if (!link.progress || link.progress->position.resolved) return 0;
  return std::max<std::int64_t>(link.offsets.target_end - link.progress->position.target, 0);
}

PromotedLink describe_promoted(const LinkSnapshot& link, bool has_source) {
  PromotedLink promoted{link.ends.source, link.ends.target.topic, {}, link.offsets.target_end};
  if (has_source) promoted.lag = link.lag();
  if (!link.progress) return promoted;
  if (const auto last = link.progress->map.last()) promoted.last_copied = last->run.source_end() - 1;
  promoted.copied_to = link.progress->position.source;
  if (!has_source) promoted.unplaced = count_unplaced(link);
  return promoted;
}

std::int64_t count_seen_uncopied(const State& state, const FlowSnapshot& snapshot) {
  std::int64_t count = 0;
  for (const LinkSnapshot& link : snapshot.links) {
    const SourceEnd* seen = find_in(state.reports().source_ends, link.ends.source);
    if (seen == nullptr) continue;
    const SourceOffset copied = link.progress ? link.progress->position.source : seen->next;
    count += std::max<std::int64_t>(seen->end - copied - count_unplaced(link), 0);
  }
  return count;
}

// A replay leaves the stray writes in the target's local topic, which the groups now come to read.
std::vector<std::string> describe_replayed_strays(const FlowContext& flow, const GroupPlan& plan) {
  std::map<TopicPartition, Offset> last_strays;
  for (const auto& [name, rescue] : flow.state().switches().rescues) {
    if (name.side == Side::target && name.partition.topic != flow.topics.target_topic(rescue.topic) &&
        !rescue.is_compacted && rescue.ended_records > rescue.dismissed_records)
      last_strays[name.partition] = std::min(rescue.last, rescue.ended_at - 1);
  }
  std::map<GroupPartition, Offset> positions;
  for (const GroupMove& move : plan.moves) {
    if (last_strays.contains(move.source))
      positions.try_emplace({move.group, move.source}, plan.on_target.position(move.group, move.source));
    if (last_strays.contains(move.target)) positions[{move.group, move.target}] = on_wire(move.result());
  }
  std::map<TopicPartition, std::vector<std::string>> readers;
  for (const auto& [name, position] : positions) {
    const auto& [group, local] = name;
    if (position <= last_strays.at(local)) readers[local].push_back(group);
  }
  std::vector<std::string> warnings;
  warnings.reserve(readers.size());
  for (const auto& [local, groups] : readers) {
    warnings.push_back(fmt::format(
        "{} on {} still has stray writes that were replayed, up to offset {}, and these groups "
        "get them twice unless they start after that: {}",
        to_string(local), flow.settings.target_alias, last_strays.at(local).value, report::some_of(groups)));
  }
  return warnings;
}

}  // namespace

void describe_promotion(const FlowContext& flow, const FlowSnapshot& snapshot, const GroupPlan& groups,
                        SwitchResult& result) {
  const FlowSettings& settings = flow.settings;
  result.promoted.clear();
  for (const LinkSnapshot& link : snapshot.links)
    result.promoted.push_back(describe_promoted(link, snapshot.has_source));
  result.groups = groups.moves;
  result.warnings = groups.warnings;
  result.warn(describe_passed_rescues(flow.state(), groups));
  result.warn(describe_replayed_strays(flow, groups));
  if (!result.is_forced) return;
  std::vector<std::string> cut_short;
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.offsets.target_lost_from) cut_short.push_back(to_string(link.ends.target));
  }
  if (!cut_short.empty())
    result.warnings.push_back(
        fmt::format("{} has lost the last copies in {}", settings.target_alias, report::some_of(cut_short)));
  if (const std::int64_t uncopied = count_seen_uncopied(flow.state(), snapshot); uncopied > 0) {
    result.warnings.push_back(fmt::format("about {} had not been copied when {} was last seen",
                                          report::count_of(uncopied, "record"), settings.source_alias));
  }
  result.warnings.push_back(
      fmt::format("records that {0} took after the last one copied are not on {1}; `twinlog failback` "
                  "rescues them if {0} comes back",
                  settings.source_alias, settings.target_alias));
  for (const Risk& risk : find_forced_risks(flow, snapshot.topics(), groups.names()))
    result.warnings.push_back(risk.sentence());
  if (!settings.emit_checkpoints && !settings.sync_group_offsets)
    result.warnings.emplace_back(
        "the flow has neither checkpoints nor group sync, so no group's committed offset is known");
  if (const auto inexact = std::ranges::count(groups.moves, false, &GroupMove::exact); inexact > 0)
    result.warnings.push_back(report::count_of(inexact, "committed offset") +
                              " inexact: those groups may read records again, and skip none");
}

}  // namespace twinlog::mirror
