#include "mirror/ops/failover/promotions.h"
#include "common/report/report.h"

namespace twinlog::mirror {

TopicTest switched_topics(const FlowContext& flow, const Choice& choice, Operation operation) {
  return [&flow, is_data = data_topics(flow, choice.topics), operation](const std::string& topic) {
    return is_data(topic) && acts_on(operation, phase_of(flow.topics, flow.state(), topic));
  };
}

void set_switch_offsets(TopicEra& era, std::int32_t partition, SwitchOffsets at_switch) {
  const auto index = static_cast<std::size_t>(partition);
  era.switch_offsets.resize(std::max(era.switch_offsets.size(), index + 1));
  era.switch_offsets[index] = at_switch;
}

std::map<std::string, TopicEra> eras_of(const FlowSnapshot& snapshot, Side live, Timestamp began) {
  std::map<std::string, TopicEra> eras;
  for (const LinkSnapshot& link : snapshot.links) {
    const PartitionOffsets& offsets = link.offsets;
    const Uuid source_id = link.progress ? link.progress->position.source_topic_id : offsets.source_topic_id;
    const TopicEra empty{live, began, source_id, link.ends.target.topic, offsets.target_topic_id};
    const SourceOffset source_end =
        snapshot.has_source && link.on_source ? offsets.source_end : SourceOffset{};
    set_switch_offsets(eras.try_emplace(link.ends.source.topic, empty).first->second,
                       link.ends.source.partition, {source_end, offsets.target_end});
  }
  return eras;
}

Messages promote(const State& state, const FlowSnapshot& snapshot, const NameFilter& chosen,
                 const Promotion& promotion) {
  Messages messages;
  for (const auto& [topic, era] : eras_of(snapshot, Side::target, promotion.time))
    add_messages(messages, state_record::era(state.switches(), topic, promotion.era, era));
  for (const LinkSnapshot& link : snapshot.links) {
    if (link.progress) add_messages(messages, state_record::seed(link.ends.source, *link.progress));
  }
  const std::set<std::string> topics = snapshot.topics();
  for (const std::string& topic : topics) messages.push_back(state_record::topic_promotion(topic, promotion));
  // A worker may have removed the links of a deleted topic since they were stopped.
  for (const auto& [topic, stopped] : state.commands().overrides.promoted_topics) {
    if (stopped.stage == Promotion::Stage::stopping && chosen.accepts(topic) && !topics.contains(topic))
      messages.push_back(state_record::topic_promotion(topic, std::nullopt));
  }
  add_messages(messages, lift_unfinished_patterns(state));
  messages.push_back(state_record::promotion(chosen.include(), promotion));
  return messages;
}

Messages lift_promotions(const State& state, const NameFilter& patterns, const TopicTest& is_lifted) {
  const Commands& commands = state.commands();
  Messages messages;
  for (const auto& [name, fence] : state.switches().fences) {
    if (name.side == Side::source && fence.holds && is_lifted(name.topic))
      messages.push_back(state_record::fence(name, {}));
  }
  for (const auto& [name, side] : state.switches().groups_left) {
    if (side == Side::source && is_lifted(name.topic))
      messages.push_back(state_record::group_left(name, std::nullopt));
  }
  // A reversal that failed had begun these. The flow now copies their records.
  for (const auto& [name, rescue] : state.switches().rescues) {
    const Promotion promotion = commands.overrides.promotion(rescue.topic);
    if (name.side == Side::source && is_lifted(rescue.topic) && name.since == promotion.time &&
        promotion.era.known() && !promotion.is_reversed)
      messages.push_back(state_record::rescue(name, std::nullopt));
  }
  messages.push_back(state_record::promotion(patterns.include(), {}));
  for (const auto& [topic, promotion] : commands.overrides.promoted_topics) {
    if (is_lifted(topic)) messages.push_back(state_record::topic_promotion(topic, std::nullopt));
  }
  for (const auto& [source, at_switch] : commands.switch_offsets) {
    if (is_lifted(source.topic)) messages.push_back(state_record::no_switch_offsets(source));
  }
  for (const auto& [topic, ends] : commands.own_topics) {
    if (patterns.accepts(topic)) messages.push_back(state_record::own_topic(topic, std::nullopt));
  }
  return messages;
}

Messages lift_unfinished_patterns(const State& state) {
  Messages messages;
  for (const auto& [patterns, promotion] : state.commands().overrides.promotions.all()) {
    if (promotion.stage == Promotion::Stage::stopping)
      messages.push_back(state_record::promotion(patterns.include(), {}));
  }
  return messages;
}

std::string describe_pauses(const FlowContext& flow, const std::set<std::string>& topics) {
  std::vector<std::string> paused;
  std::ranges::copy_if(topics, std::back_inserter(paused),
                       [&flow](const std::string& topic) { return flow.topics.is_paused(topic); });
  if (paused.empty()) return "";
  return fmt::format(" Nothing is copied of {} until `twinlog resume` ends its pause.",
                     report::some_of(paused));
}

}  // namespace twinlog::mirror
