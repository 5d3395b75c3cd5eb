#include "mirror/state/commands.h"

#include <fmt/format.h>
#include <algorithm>

#include <sstream>
#include "common/protocol/field.h"

namespace twinlog::mirror {
namespace {

using stored::decode;
using stored::Key;
using stored::Kind;
using stored::message;
using stored::set_or_erase;

constexpr std::size_t entries_in_a_piece = 4096;

struct FailedBack {
  state_record::Patterns topics;
  bool is_failed_back = false;

  static void fields(auto& m, auto& field) {
    field(m.topics);
    field(m.is_failed_back);
  }
  friend bool operator==(const FailedBack&, const FailedBack&) = default;
};

struct Reversal {
  state_record::Patterns include;
  state_record::Patterns exclude;
  state_record::Patterns failed_over;
  std::vector<FailedBack> failed_back;  // Oldest first.

  static void fields(auto& m, auto& field) {
    field(m.include);
    field(m.exclude);
    field(m.failed_over);
    field(m.failed_back, protocol::tagged(0));
  }
};

Key key_of(Kind kind, const state_record::Patterns& patterns) {
  return {.kind = kind, .group = fmt::format("{}", fmt::join(patterns, "\n"))};
}

state_record::Patterns patterns_in(const Key& key) {
  state_record::Patterns patterns;
  std::istringstream lines{key.group};
  for (std::string line; std::getline(lines, line);) patterns.push_back(line);
  return patterns;
}

template <class Order>
void add_in_order(Commands::ByVersion<Order>& commands, PatternCommands<Order>& result, WriteVersion version,
                  const state_record::Patterns& patterns, Order order) {
  static_cast<void>(NameFilter{patterns, {}});  // Throws before anything changes.
  std::erase_if(commands, [&](const auto& older) { return older.second.first == patterns; });
  const auto added = commands.emplace(version, std::pair{patterns, order});
  if (std::next(added) == commands.end()) return result.add(patterns, order);
  result = {};
  for (const auto& [decided, each] : commands) result.add(each.first, each.second);
}

LinkProgress assemble(const SeedHead& seed, const std::map<std::int64_t, std::string>& pieces) {
  LinkProgress progress{seed.position, {seed.first_chunk, {}, ""}};
  for (const auto& [number, packed] : pieces) {
    if (number >= seed.pieces) break;
    for (const MapEntry& entry : unpack_entries(packed)) progress.map.append(entry);
  }
  return progress;
}

void apply_seed(Commands& commands, const TopicPartition& source, std::optional<std::string_view> value,
                WriteVersion version) {
  set_or_erase(commands.seed_heads, source, value);
  if (!value) return static_cast<void>(commands.seeds.erase(source));
  SeedHead& head = commands.seed_heads.at(source);
  head.position.applied_reset = version.read_to;
  commands.seeds[source] = assemble(head, commands.seed_pieces[source]);
}

// Two processes may write one seed, and compaction then leaves some of its pieces after it.
void apply_seed_piece(Commands& commands, const Key& key, std::optional<std::string_view> value,
                      WriteVersion version) {
  if (!value) return static_cast<void>(commands.seed_pieces.erase(key.partition));
  auto& pieces = commands.seed_pieces[key.partition];
  pieces[key.number] = *value;
  const SeedHead* head = find_in(commands.seed_heads, key.partition);
  if (head != nullptr && head->position.applied_reset == version.read_to)
    commands.seeds[key.partition] = assemble(*head, pieces);
}

}  // namespace

void Commands::apply(const Key& key, const records::Record& record, WriteVersion version) {
  const std::optional<std::string_view> value = record.value;
  const std::string& topic = key.partition.topic;
  switch (key.kind) {
    case Kind::switch_offsets: return set_or_erase(switch_offsets, key.partition, value);
    case Kind::own_topic: return set_or_erase(own_topics, topic, value);
    case Kind::acknowledgement: return set_or_erase(acknowledgements, key.group, value);
    case Kind::stall: return set_or_erase(stalls, key.partition, value);
    case Kind::drill: return set_or_erase(drills, Timestamp{Duration{key.number}}, value);
    case Kind::seed_piece: return apply_seed_piece(*this, key, value, version);
    case Kind::schema_id:
      if (value)
        overrides.schemas.map(SchemaId{static_cast<std::int32_t>(key.number)}, decode<MappedSchema>(*value));
      return;
    case Kind::topic_schemas:
      set_or_erase(overrides.schemas.topics, topic, value);
      if (overrides.schemas.failure_of(topic).empty()) return;
      break;
    case Kind::reset:
      set_or_erase(resets, key.partition, value);
      if (value) resets[key.partition].order = version.read_to;
      break;
    case Kind::pause:
      if (value) add_in_order(pauses, overrides.pauses, version, patterns_in(key), decode<bool>(*value));
      break;
    case Kind::promotion:
      if (!topic.empty()) set_or_erase(overrides.promoted_topics, topic, value);
      if (topic.empty() && value)
        add_in_order(promotions, overrides.promotions, version, patterns_in(key), decode<Promotion>(*value));
      break;
    case Kind::route: set_or_erase(overrides.routes, topic, value); break;
    case Kind::reversal: {
      const Reversal reversal = value ? decode<Reversal>(*value) : Reversal{};
      overrides.gained = {reversal.include, reversal.exclude};
      overrides.failed_over = {reversal.failed_over, {}};
      overrides.failed_back = {};
      for (const auto& [topics, is_failed_back] : reversal.failed_back)
        overrides.failed_back.add(topics, is_failed_back);
      break;
    }
    case Kind::reversed: is_reversed = value && decode<bool>(*value); break;
    case Kind::seed: apply_seed(*this, key.partition, value, version); break;
    default: return;
  }
  end = record.offset + 1;
}

namespace state_record {

client::Message drill(Timestamp started, const std::optional<DrillRecord>& drill) {
  return message({.kind = Kind::drill, .number = epoch_ms(started)}, drill);
}
client::Message reset(const TopicPartition& source, const Reset& reset) {
  return message({Kind::reset, source}, reset);
}
client::Message pause(const Patterns& topics, bool pauses) {
  return message(key_of(Kind::pause, topics), pauses);
}
client::Message promotion(const Patterns& topics, Promotion promotion) {
  return message(key_of(Kind::promotion, topics), promotion);
}
client::Message topic_promotion(const std::string& topic, const std::optional<Promotion>& promotion) {
  return message({Kind::promotion, {topic}}, promotion);
}
client::Message no_switch_offsets(const TopicPartition& source) {
  return {encode_key(Key{Kind::switch_offsets, source})};
}
client::Message own_topic(const std::string& topic, std::optional<std::int64_t> ends) {
  return message({Kind::own_topic, {topic}}, ends);
}
client::Message route(const std::string& topic, const std::optional<Route>& route) {
  return message({Kind::route, {topic}}, route);
}
client::Message reversed(bool is_reversed) { return message({Kind::reversed}, is_reversed); }
client::Message acknowledgement(const std::string& worker, Acknowledgement acknowledgement) {
  return message({.kind = Kind::acknowledgement, .group = worker}, acknowledgement);
}
client::Message stall(const TopicPartition& source, const std::optional<Stall>& stall) {
  return message({Kind::stall, source}, stall);
}

client::Message reversal(const NameFilter& gained, const NameFilter& failed_over,
                         const PatternCommands<Promotion>& promotions) {
  Reversal reversal{gained.include(), gained.exclude(), failed_over.include()};
  for (const auto& [topics, promotion] : promotions.all())
    reversal.failed_back.push_back({topics.include(), promotion.stage == Promotion::Stage::lifted});
  return message({Kind::reversal}, reversal);
}

std::vector<client::Message> forget_link(const TopicPartition& source, const Commands& commands) {
  std::vector<client::Message> messages;
  if (commands.resets.contains(source)) messages.push_back({encode_key(Key{Kind::reset, source})});
  if (commands.seeds.contains(source)) messages.push_back({encode_key(Key{Kind::seed, source})});
  if (const auto* pieces = find_in(commands.seed_pieces, source)) {
    for (const auto& [number, piece] : *pieces)
      messages.push_back({encode_key(Key{Kind::seed_piece, source, {}, number})});
  }
  return messages;
}

std::vector<client::Message> seed(const TopicPartition& source, const LinkProgress& progress) {
  std::vector<client::Message> messages;
  const std::vector<MapEntry> entries = progress.map.entries();
  for (std::span rest{entries}; !rest.empty();) {
    const auto piece = rest.first(std::min(rest.size(), entries_in_a_piece));
    messages.push_back({encode_key(Key{Kind::seed_piece, source, {}, std::ssize(messages)}),
                        pack_entries({piece.begin(), piece.end()})});
    rest = rest.subspan(piece.size());
  }
  messages.push_back(message({Kind::seed, source},
                             SeedHead{progress.position, std::ssize(messages), progress.map.first_chunk()}));
  return messages;
}

}  // namespace state_record
}  // namespace twinlog::mirror
