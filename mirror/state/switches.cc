#include "mirror/state/switches.h"

#include <algorithm>

#include "mirror/state/commands.h"

namespace twinlog::mirror {
namespace {

using stored::Kind;

stored::Key step_key(const Step& step) {
  return {.kind = Kind::step, .number = step.write.value, .generation = Generation{step.number.value}};
}

stored::Key piece_key(Kind kind, const PieceName& name) {
  return {kind, {"", name.index}, {}, epoch_ms(name.time), Generation{name.author.value}};
}

stored::Key event_key(const Event& event) {
  return {.kind = Kind::event, .number = epoch_ms(event.started), .generation = Generation{event.id.value}};
}

stored::Key era_key(const std::string& topic, EraNumber number) {
  return {Kind::era, {topic}, {}, number.value};
}

stored::Key fence_key(const FenceName& name) {
  return {Kind::fence, {name.topic}, {}, 0, Generation{static_cast<std::int64_t>(name.side)}};
}

void apply_step(Switches& switches, const stored::Key& key, std::optional<std::string_view> value) {
  const StepNumber number{key.generation.value};
  const Incarnation write{key.number};
  const auto has_key = [&](const Step& step) { return step.number == number && step.write == write; };
  if (!value) {
    std::erase_if(switches.steps, has_key);
  } else if (std::ranges::none_of(switches.steps, has_key)) {
    Step& step = switches.steps.emplace_back(stored::decode<Step>(*value));
    step.number = number;
    step.write = write;
  }
  const std::vector<std::string>& topics = switches.step().event.topics;
  if (topics != switches.switched.include()) switches.switched = {topics, {}};
}

}  // namespace

bool Switches::apply(const stored::Key& key, const records::Record& record) {
  using stored::set_or_erase;
  const std::optional<std::string_view> value = record.value;
  const std::string& topic = key.partition.topic;
  const Timestamp time{Duration{key.number}};
  const Incarnation id{key.generation.value};
  const Side side = key.generation.value == 0 ? Side::source : Side::target;
  switch (key.kind) {
    case Kind::step: apply_step(*this, key, value); break;
    case Kind::step_piece: set_or_erase(pieces, {time, id, key.partition.partition}, value); break;
    case Kind::undelivered: set_or_erase(undelivered, {time, id, key.partition.partition}, value); break;
    case Kind::event: {
      const Event* earlier = find_in(events, {time, id});
      const Offset entry = earlier != nullptr ? earlier->entry : record.offset;
      set_or_erase(events, {time, id}, value);
      if (value) events[{time, id}].entry = entry;
      break;
    }
    case Kind::era:
      set_or_erase(eras[topic], EraNumber{key.number}, value);
      if (eras[topic].empty()) eras.erase(topic);
      break;
    case Kind::fence: set_or_erase(fences, {side, topic}, value); break;
    case Kind::rescue: set_or_erase(rescues, {side, key.partition, time}, value); break;
    case Kind::group_left: set_or_erase(groups_left, {key.group, topic}, value); break;
    default: return false;
  }
  return true;
}

const Step& Switches::step() const {
  static const Step none;
  return steps.empty() ? none : *std::ranges::max_element(steps, {}, &Step::number);
}

const TopicEra* Switches::last_era(const std::string& topic) const {
  const auto* of_topic = find_in(eras, topic);
  return of_topic == nullptr || of_topic->empty() ? nullptr : &of_topic->rbegin()->second;
}

const TopicEra* Switches::last_return(const std::string& topic) const {
  const auto* of_topic = find_in(eras, topic);
  if (of_topic == nullptr) return nullptr;
  const auto found = std::find_if(of_topic->rbegin(), of_topic->rend(),
                                  [](const auto& entry) { return entry.second.live == Side::source; });
  return found == of_topic->rend() ? nullptr : &found->second;
}

bool Switches::is_fenced(Side side, const std::string& topic) const {
  const Fence* fence = find_in(fences, {side, topic});
  return fence != nullptr && fence->holds;
}

namespace state_record {

client::Message step(const Step& step) { return stored::message(step_key(step), step); }
client::Message no_step(const Step& step) { return {encode_key(step_key(step))}; }
client::Message piece(const PieceName& name, const std::optional<Bytes>& piece) {
  return stored::message(piece_key(Kind::step_piece, name), piece);
}
client::Message undelivered(const PieceName& name, const std::optional<ReverseRecords>& records) {
  return stored::message(piece_key(Kind::undelivered, name), records);
}
client::Message event(const Event& event) { return stored::message(event_key(event), event); }
client::Message no_event(const Event& event) { return {encode_key(event_key(event))}; }
client::Message fence(const FenceName& name, const Fence& fence) {
  return stored::message(fence_key(name), fence);
}
client::Message rescue(const RescueName& name, const std::optional<Rescue>& rescue) {
  const Generation side{static_cast<std::int64_t>(name.side)};
  return stored::message({Kind::rescue, name.partition, {}, epoch_ms(name.since), side}, rescue);
}
client::Message group_left(const GroupTopic& name, std::optional<Side> side) {
  return stored::message({Kind::group_left, {name.topic}, name.group}, side);
}

Messages era(const Switches& switches, const std::string& topic, EraNumber number, const TopicEra& era) {
  Messages messages{stored::message(era_key(topic, number), era)};
  const auto* earlier = find_in(switches.eras, topic);
  if (earlier != nullptr && earlier->size() >= TopicEra::kept)
    messages.push_back({encode_key(era_key(topic, earlier->begin()->first))});
  return messages;
}

Messages forget_topic(const Switches& switches, const std::string& topic, const std::string& copy) {
  Messages messages;
  if (const auto* eras = find_in(switches.eras, topic)) {
    for (const auto& [number, each] : *eras) messages.push_back({encode_key(era_key(topic, number))});
  }
  for (const FenceName& name : {FenceName{Side::source, topic}, FenceName{Side::target, copy}}) {
    if (switches.fences.contains(name) && !switches.is_fenced(name.side, name.topic))
      messages.push_back({encode_key(fence_key(name))});
  }
  for (const auto& [name, each] : switches.rescues) {
    if (each.topic == topic && !each.is_unread()) messages.push_back(rescue(name, std::nullopt));
  }
  for (const auto& [name, side] : switches.groups_left) {
    if (name.topic == topic) messages.push_back(group_left(name, std::nullopt));
  }
  return messages;
}

}  // namespace state_record
}  // namespace twinlog::mirror
