#include "mirror/ops/verify/comparison_plan.h"

#include <algorithm>

#include "mirror/state/phase.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

// A limit of the source's that has it delete records.
std::optional<std::int64_t> deleting_limit(const client::TopicConfigs& source, const std::string& key) {
  const client::TopicConfig* policy = find_in(source, "cleanup.policy");
  const bool deletes = policy != nullptr && policy->value.value_or("").find("delete") != std::string::npos;
  const std::optional<std::int64_t> limit = number_in(source, key);
  return deletes && limit && *limit >= 0 ? limit : std::nullopt;
}

// A broker's default that compacts the copy of a topic which is not compacted loses records.
bool compacts_rightly(BothSides<const client::TopicConfigs*> configs, const FlowSettings& flow) {
  if (!is_compacted(*configs.target)) return false;
  return is_compacted(*configs.source) || !flow.topic_configs.accepts("cleanup.policy") ||
         configs.target->at("cleanup.policy").source == protocol::ConfigSource::dynamic_topic;
}

// For a link that has none: nothing is copied, unless by MirrorMaker 2.
LinkProgress unstarted_progress(const PartitionOffsets& offsets, bool is_by_mirror_maker) {
  return {.position = {.source_cluster = offsets.source_cluster,
                       .source_topic_id = offsets.source_topic_id,
                       .target_topic = offsets.target_topic,
                       .target_topic_id = offsets.target_topic_id,
                       .source = SourceOffset{0},
                       .target = is_by_mirror_maker ? TargetOffset{0} : offsets.target_end}};
}

BothSides<Offset> first_compared(const LinkProgress& progress, const LinkRules& rules,
                                 BothSides<Offset> since, bool is_reverse) {
  const LinkPosition& position = progress.position;
  // What is not copied yet counts whatever its age.
  const SourceOffset source =
      since.source.known() ? std::min(SourceOffset{since.source.value}, position.source) : position.source;
  BothSides<Offset> from{on_wire(source), on_wire(progress.translate(source).offset)};
  if (since.target.known()) from.target = std::min(from.target, since.target);
  // In the reverse flow, what lies before the failover is the other flow's to verify.
  if (is_reverse && !position.failover_ranges.empty()) {
    from.source = std::max(from.source, on_wire(position.failover_ranges.back().source));
    from.target = std::max(from.target, on_wire(position.failover_ranges.back().target_end));
  }
  return {std::max(from.source, rules.log_start.source), std::max(from.target, rules.log_start.target)};
}

void add_tail(ComparisonPlan& plan, const State& state, Phase phase, bool is_by_mirror_maker) {
  Stretch tail = tail_after(plan.stretches, plan.progress.position, plan.rules.log_end);
  tail.is_by_mirror_maker = is_by_mirror_maker;
  if (plan.rules.is_promoted) {
    // What follows on either site is then the reverse flow's to copy or to rescue.
    if (phase == Phase::reversed || phase == Phase::draining_back) return;
    if (const std::optional<SwitchOffsets> at_switch = state.switch_offsets(plan.ends.source))
      tail.end.target = std::min(tail.end.target, on_wire(at_switch->target_end));
  }
  plan.stretches.push_back(tail);
}

}  // namespace

ComparisonPlan plan_comparison(FlowContext& flow, const LinkSnapshot& link,
                               BothSides<const client::TopicConfigs*> configs, const ComparisonScope& scope) {
  const FlowSettings& settings = flow.settings;
  const std::string& topic = link.ends.source.topic;
  const PartitionOffsets& offsets = link.offsets;
  const Stored stored = stored_for(flow.journal(), flow.mm2_offsets, link.ends.source);
  const bool is_by_mirror_maker = adopts(stored) && stored.mm2_offset->next && link.on_target;

  ComparisonPlan plan{
      .ends = link.ends,
      .offsets = offsets,
      .progress = link.progress ? *link.progress : unstarted_progress(offsets, is_by_mirror_maker),
      .rules = {flow.topics.editor(topic)},
      .source_retention_bytes = deleting_limit(*configs.source, "retention.bytes")};
  plan.shared = flow.neighbours.of(link.ends.source, plan.progress.position);
  plan.entries = plan.progress.map.entries();

  LinkRules& rules = plan.rules;
  rules.position = plan.progress.position;
  rules.log_start = {on_wire(offsets.source_start), on_wire(offsets.target_start)};
  rules.log_end = {on_wire(offsets.source_end), on_wire(offsets.target_end)};
  rules.from = first_compared(plan.progress, rules, scope.since, flow.topics.is_overridden(topic));
  rules.goal = scope.goal;
  rules.compacts = {is_compacted(*configs.source), compacts_rightly(configs, settings)};
  // A map that is trimmed no longer shows where the link began, but the target has then dropped later
  // records.
  rules.may_begin_late = settings.start_at != StartAt::earliest && !flow.topics.is_overridden(topic) &&
                         plan.progress.map.first_chunk() == 0;
  rules.drops_tombstones = drops_tombstones(rules.editor, flow.topics.transforms);
  rules.target_keeps_less =
      retention_was_chosen(*configs.source, *configs.target, link.ends.target.topic, flow.state(), settings);
  rules.has_other_writers = plan.shared.has_other_writers();
  rules.has_siblings = !plan.shared.siblings.empty();
  rules.is_promoted = flow.topics.judge(topic) == TopicVerdict::promoted;
  const auto& rescues = flow.state().switches().rescues;
  for (auto entry = rescues.lower_bound({Side::target, link.ends.target, Timestamp::min()});
       entry != rescues.end() && entry->first.partition == link.ends.target; ++entry)
    rules.rescued_on_target.emplace_back(entry->second.first, entry->second.last);
  const std::optional<std::int64_t> retention_ms = deleting_limit(*configs.source, "retention.ms");
  if (retention_ms && *retention_ms < epoch_ms(scope.now))
    rules.expired = scope.now - Duration{*retention_ms};

  plan.stretches = stretches_of(plan.entries, rules.position, settings.start_at == StartAt::latest);
  add_tail(plan, flow.state(), phase_of(flow.topics, flow.state(), topic), is_by_mirror_maker);
  return plan;
}

}  // namespace twinlog::mirror
