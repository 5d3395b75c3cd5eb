#include "mirror/ops/status/stray_commits.h"

#include "common/report/report.h"
#include "mirror/state/phase.h"

namespace twinlog::mirror {
namespace {

bool has_left_source(const FlowContext& flow, const LinkSnapshot& link) {
  const std::string& topic = link.ends.source.topic;
  const Phase phase = phase_of(flow.topics, flow.state(), topic);
  return link.progress && (phase == Phase::promoted || phase == Phase::reversed) &&
         !flow.settings.opposite_topics.accepts(topic) && !flow.topics.is_overridden(topic);
}

// The translation of an offset that the group has committed itself since the failover. Unknown for any other.
TargetOffset translate_own_commit(const FlowContext& flow, const LinkSnapshot& link, const std::string& group,
                                  SourceOffset committed) {
  const auto& [source, target, stamps] = link.ends;
  const Promotion promotion = flow.topics.promotion(source.topic);
  const State* back =
      promotion.is_reversed ? flow.neighbours.into_source(flow.settings.target_alias) : nullptr;
  const LinkProgress* reversed = back == nullptr ? nullptr : back->progress(target);
  if (reversed != nullptr && !reversed->position.failover_ranges.empty()) {
    const TargetOffset offset{committed.value};
    const OurCommit ours = back->our_commit({group, source});
    if (offset == ours.offset || offset == ours.earlier) return {};
    if (offset > reversed->position.failover_ranges.back().target_end)
      return TargetOffset{reversed->translate_back(offset).offset.value};
  }
  // A forced failover has put the group at its checkpoint, which may be older than any commit.
  if (promotion.forced || !promotion.era.known()) return {};
  return link.progress->translate_committed(committed).offset;
}

}  // namespace

Task<std::vector<Risk>> find_stray_commits(FlowContext& flow, const FlowSnapshot& snapshot,
                                           const SiteGroups& on_source, const SiteGroups& on_target) {
  const FlowSettings& settings = flow.settings;
  std::vector<Risk> risks;
  if (on_source.positions.empty()) co_return risks;
  if (flow.state().commands().is_reversed) co_await flow.neighbours.read_source();
  for (const auto& [group, offsets] : on_source.positions) {
    if (!settings.groups.accepts(group) || on_source.live.contains(group)) continue;
    std::vector<std::string> partitions;
    for (const auto& [source, committed] : offsets) {
      const LinkSnapshot* link = snapshot.find(source);
      if (link == nullptr || !has_left_source(flow, *link) ||
          flow.state().switches().groups_left.contains({group, source.topic}))
        continue;
      const TopicPartition& target = link->ends.target;
      const TargetOffset read_to =
          translate_own_commit(flow, *link, group, SourceOffset{committed.offset.value});
      if (read_to > flow.state().our_commit({group, target}).offset &&
          on_wire(read_to) > on_target.position(group, target))
        partitions.push_back(to_string(source));
    }
    if (partitions.empty()) continue;
    risks.push_back(
        {"stray consumers", group,
         fmt::format("it has read on in {} on {} since the failover, and would read that again on {}",
                     report::some_of(partitions), settings.source_alias, settings.target_alias),
         fmt::format("point it at {}, and let it read on there; or delete its offsets on {}",
                     settings.target_alias, settings.source_alias)});
  }
  co_return risks;
}

}  // namespace twinlog::mirror
