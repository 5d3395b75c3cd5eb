#include "mirror/state/orders.h"

#include <fmt/format.h>
#include <algorithm>

#include <sstream>

namespace twinlog::mirror {
namespace {

using stored::decode;
using stored::Key;
using stored::Kind;
using stored::set_or_erase;

constexpr std::size_t entries_in_a_piece = 4096;

struct Reversal {
  order::Patterns include;
  order::Patterns exclude;
  order::Patterns failed_over;

  static void fields(auto& m, auto& field) {
    field(m.include);
    field(m.exclude);
    field(m.failed_over);
  }
};

struct Seed {
  Progress progress;
  std::int64_t pieces = 0;

  static void fields(auto& m, auto& field) {
    field(m.progress);
    field(m.pieces);
  }
};

Key key_of(Kind kind, const order::Patterns& patterns) {
  return {.kind = kind, .group = fmt::format("{}", fmt::join(patterns, "\n"))};
}

order::Patterns patterns_in(const Key& key) {
  order::Patterns patterns;
  std::istringstream lines{key.group};
  for (std::string line; std::getline(lines, line);) patterns.push_back(line);
  return patterns;
}

client::Message message(const Key& key, const auto& value) {
  return {encode_key(key), stored::encode(value)};
}

template <class T>
client::Message message(const Key& key, const std::optional<T>& value) {
  return value ? message(key, *value) : client::Message{encode_key(key)};
}

Ledger assemble(const Seed& seed, const std::map<std::int64_t, std::string>& pieces, Offset place) {
  Ledger ledger{seed.progress};
  ledger.progress.applied_reset = place;
  for (const auto& [number, packed] : pieces) {
    if (number >= seed.pieces) break;
    for (const MapEntry& entry : unpack_entries(packed)) ledger.map.append(entry);
  }
  return ledger;
}

}  // namespace

void Orders::apply(const Key& key, const records::Record& record) {
  const std::optional<std::string_view> value = record.value;
  const std::string& topic = key.partition.topic;
  switch (key.kind) {
    case Kind::cut: return set_or_erase(cuts, key.partition, value);
    case Kind::own_topic: return set_or_erase(own_topics, topic, value);
    case Kind::answer: return set_or_erase(answers, key.group, value);
    case Kind::stall: return set_or_erase(stalls, key.partition, value);
    case Kind::drill: return set_or_erase(drills, Timestamp{Duration{key.number}}, value);
    case Kind::seed_piece: seed_pieces[key.partition][key.number] = value.value_or(""); return;
    case Kind::reset:
      set_or_erase(resets, key.partition, value);
      if (value) resets[key.partition].order = record.offset;
      break;
    case Kind::pause:
      if (value) detours.pauses.add(patterns_in(key), decode<bool>(*value));
      break;
    case Kind::promotion:
      if (!topic.empty()) set_or_erase(detours.promoted_topics, topic, value);
      if (topic.empty() && value) detours.promotions.add(patterns_in(key), decode<Promotion>(*value));
      break;
    case Kind::route: set_or_erase(detours.routes, topic, value); break;
    case Kind::reversal: {
      const Reversal reversal = value ? decode<Reversal>(*value) : Reversal{};
      detours.gained = {reversal.include, reversal.exclude};
      detours.failed_over = {reversal.failed_over, {}};
      break;
    }
    case Kind::reversed: is_reversed = value && decode<bool>(*value); break;
    case Kind::seed:
      if (value)
        seeds[key.partition] = assemble(decode<Seed>(*value), seed_pieces[key.partition], record.offset);
      seed_pieces.erase(key.partition);
      break;
    default: return;
  }
  end = record.offset + 1;
}

namespace order {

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
client::Message cut(const TopicPartition& source, const std::optional<Cut>& cut) {
  return message({Kind::cut, source}, cut);
}
client::Message own_topic(const std::string& topic, std::optional<std::int64_t> ends) {
  return message({Kind::own_topic, {topic}}, ends);
}
client::Message route(const std::string& topic, const std::optional<Route>& route) {
  return message({Kind::route, {topic}}, route);
}
client::Message reversed(bool is_reversed) { return message({Kind::reversed}, is_reversed); }
client::Message answer(const std::string& worker, Answer answer) {
  return message({.kind = Kind::answer, .group = worker}, answer);
}
client::Message stall(const TopicPartition& source, const std::optional<Stall>& stall) {
  return message({Kind::stall, source}, stall);
}

client::Message reversal(const NameFilter& gained, const NameFilter& failed_over) {
  return message({Kind::reversal}, Reversal{gained.include(), gained.exclude(), failed_over.include()});
}

std::vector<client::Message> seed(const TopicPartition& source, const Ledger& ledger) {
  std::vector<client::Message> messages;
  const std::vector<MapEntry> entries = ledger.map.entries();
  for (std::span rest{entries}; !rest.empty();) {
    const auto piece = rest.first(std::min(rest.size(), entries_in_a_piece));
    messages.push_back({encode_key(Key{Kind::seed_piece, source, {}, std::ssize(messages)}),
                        pack_entries({piece.begin(), piece.end()})});
    rest = rest.subspan(piece.size());
  }
  messages.push_back(message({Kind::seed, source}, Seed{ledger.progress, std::ssize(messages)}));
  return messages;
}

}  // namespace order
}  // namespace twinlog::mirror
