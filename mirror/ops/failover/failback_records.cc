#include "mirror/ops/failover/failback_records.h"

#include "mirror/ops/failover/promotions.h"
#include "mirror/ops/failover/reverse_plan.h"
#include "mirror/ops/failover/reversed_progress.h"

namespace twinlog::mirror {
namespace {

Messages eras_of_failback(const FailbackFacts& facts) {
  const FlowContext& out = facts.flows.out;
  std::map<std::string, TopicEra> eras;
  for (const std::string& topic : facts.topics)
    eras[topic] = {.live = Side::source, .began = facts.now, .target_topic = out.topics.target_topic(topic)};
  for (const LinkSnapshot& link : facts.returned.links) {
    const TopicPartition& on_target = link.ends.source;
    const auto era = eras.find(facts.handover.original_of(on_target.topic));
    if (!link.progress || era == eras.end()) continue;
    const LinkPosition& position = link.progress->position;
    if (facts.reversed_topics.contains(on_target.topic)) {
      era->second.source_topic_id = position.target_topic_id;
      era->second.target_topic_id = position.source_topic_id;
      set_switch_offsets(era->second, on_target.partition,
                         {SourceOffset{position.target.value}, TargetOffset{link.offsets.source_end.value}});
    } else if (facts.left.contains(on_target.topic)) {
      era->second.local_ends.resize(static_cast<std::size_t>(on_target.partition) + 1, TargetOffset{0});
      era->second.local_ends.back() = TargetOffset{position.source.value};
    }
  }
  Messages messages;
  for (const auto& [topic, era] : eras)
    add_messages(messages, state_record::era(out.state().switches(), topic, facts.era, era));
  return messages;
}

Messages seed_resumed_links(const FailbackFacts& facts) {
  const FlowContext& out = facts.flows.out;
  const std::string& source_cluster = facts.flows.back.target_admin.id();
  Journal journal{out.state()};
  for (const LinkSnapshot& link : facts.returned.links) {
    if (!link.progress || !facts.reversed_topics.contains(link.ends.source.topic)) continue;
    const TopicPartition& source = link.ends.target;
    LinkProgress seed =
        resume_progress(*link.progress, out.state().progress(source),
                        TargetOffset{link.offsets.source_end.value}, source_cluster, link.ends.source.topic);
    // What the source took after the last record that came back is still to be copied, and may be that old.
    const bool has_last_writes = link.offsets.target_end > link.progress->position.target;
    seed.position.caught_up = has_last_writes ? out.topics.promotion(source.topic).time : facts.now;
    seed.position.started_under = link.offsets.target_leader_epoch;
    if (const TargetOffset* end = find_in(facts.orphans, source)) seed.position.orphans_end = *end;
    if (const Mm2Offset* mm2_offset = out.mm2_offsets.find(source))
      seed.position.adopted_entry = mm2_offset->entry;
    for (client::Message& message : state_record::seed(source, seed)) journal.note(std::move(message));
  }
  // The source has that progress now, so the offsets on the target follow it again.
  for (const GroupMove& move : facts.groups.moves) {
    if (facts.reversed_topics.contains(move.source.topic) && move.result() >= move.wanted)
      journal.set_our_commit({move.group, move.source}, {TargetOffset{move.from.value}});
  }
  journal.set_source_cluster(source_cluster);
  return journal.take_notes();
}

}  // namespace

std::set<std::string> topics_to_leave(FlowPair flows, const std::string& original,
                                      const client::TopicLayouts& target) {
  const FlowContext& out = flows.out;
  const std::string copy = out.topics.target_topic(original);
  const LinkProgress* progress = out.state().progress({original, 0});
  std::set<std::string> left;
  if (progress != nullptr && target.contains(copy) && !is_copied_both_ways(flows, original) &&
      out.neighbours.of({original, 0}, progress->position).siblings.empty())
    left.insert(copy);
  const std::int64_t* ends = find_in(out.state().commands().own_topics, original);
  const TopicEra* before = out.state().switches().last_return(original);
  const bool was_left = out.state().switches().fences.contains({Side::target, original}) ||
                        (before != nullptr && !before->local_ends.empty());
  const bool was_in_use = ends != nullptr && *ends > 0 && !was_left;
  if ((progress == nullptr || original != copy) && target.contains(original) && !was_in_use &&
      !flows.back.topics.filter.accepts(original))
    left.insert(original);
  return left;
}

StepRecords records_of_failback(const FailbackFacts& facts) {
  const State& state = facts.flows.out.state();
  const NameFilter& chosen = facts.handover.options.choice.topics;
  StepRecords records{eras_of_failback(facts)};
  add_messages(records.flow, seed_resumed_links(facts));
  add_messages(records.flow, note_groups_left(facts.handover, facts.groups));
  const TopicTest is_lifted =
      switched_topics(facts.flows.out, facts.handover.options.choice, Operation::failback);
  add_messages(records.flow, lift_promotions(state, facts.is_last ? Choice{}.topics : chosen, is_lifted));
  // They stay promoted there, which keeps a topic of one name from going in a circle.
  for (const std::string& topic : facts.reversed_topics)
    records.reverse.push_back(
        state_record::topic_promotion(topic, Promotion{Promotion::Stage::done, false, facts.now}));
  records.add(end_reverse_flow(facts.flows, chosen, facts.returned.topics(), facts.is_last));
  return records;
}

StepRecords end_reverse_flow(FlowPair flows, const NameFilter& chosen, const std::set<std::string>& on_target,
                             bool is_last) {
  const TopicOverrides& ordered = flows.back.state().commands().overrides;
  StepRecords records;
  if (is_last) {
    records.flow.push_back(state_record::reversed(false));
    records.reverse.push_back(state_record::reversal({}, {}));
    for (const auto& [topic, route] : ordered.routes) {
      if (route.kind != Route::Kind::nowhere)
        records.reverse.push_back(state_record::route(topic, std::nullopt));
    }
    return records;
  }
  PatternCommands<Promotion> promotions = flows.out.state().commands().overrides.promotions;
  promotions.add(chosen.include(), {});
  records.reverse.push_back(state_record::reversal(ordered.gained, ordered.failed_over, promotions));
  std::set<std::string> names = on_target;
  for (const auto& [topic, route] : ordered.routes) {
    if (route.kind == Route::Kind::to && chosen.accepts(route.target)) names.insert({topic, route.target});
  }
  for (const std::string& name : names)
    records.reverse.push_back(state_record::route(name, Route{Route::Kind::by_file}));
  return records;
}

}  // namespace twinlog::mirror
