#include "mirror/state/commands.h"

#include <fmt/format.h>
#include <algorithm>

#include <sstream>

namespace twinlog::mirror {
namespace {

using stored::decode;
using stored::Key;
using stored::Kind;
using stored::message;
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

template <class Order>
void add_in_order(Orders::ByVersion<Order>& orders, PatternOrders<Order>& result, WriteVersion version,
                  const order::Patterns& patterns, Order order) {
  static_cast<void>(NameFilter{patterns, {}});  // Throws before anything changes.
  std::erase_if(orders, [&](const auto& older) { return older.second.first == patterns; });
  const auto added = orders.emplace(version, std::pair{patterns, order});
  if (std::next(added) == orders.end()) return result.add(patterns, order);
  result = {};
  for (const auto& [decided, each] : orders) result.add(each.first, each.second);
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

void Orders::apply(const Key& key, const records::Record& record, WriteVersion version) {
  const std::optional<std::string_view> value = record.value;
  const std::string& topic = key.partition.topic;
  switch (key.kind) {
    case Kind::cut: return set_or_erase(cuts, key.partition, value);
    case Kind::own_topic: return set_or_erase(own_topics, topic, value);
    case Kind::answer: return set_or_erase(answers, key.group, value);
    case Kind::stall: return set_or_erase(stalls, key.partition, value);
    case Kind::drill: return set_or_erase(drills, Timestamp{Duration{key.number}}, value);
    case Kind::seed_piece:
      if (!value) {
        piece_counts.erase(key.partition);
        return;
      }
      seed_pieces[key.partition][key.number] = *value;
      piece_counts[key.partition] = std::max(piece_counts[key.partition], key.number + 1);
      return;
    case Kind::reset:
      set_or_erase(resets, key.partition, value);
      if (value) resets[key.partition].order = version.read_to;
      break;
    case Kind::pause:
      if (value) add_in_order(pauses, detours.pauses, version, patterns_in(key), decode<bool>(*value));
      break;
    case Kind::promotion:
      if (!topic.empty()) set_or_erase(detours.promoted_topics, topic, value);
      if (topic.empty() && value)
        add_in_order(promotions, detours.promotions, version, patterns_in(key), decode<Promotion>(*value));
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
        seeds[key.partition] = assemble(decode<Seed>(*value), seed_pieces[key.partition], version.read_to);
      if (!value) seeds.erase(key.partition);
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

std::vector<client::Message> forget_link(const TopicPartition& source, const Orders& orders) {
  std::vector<client::Message> messages;
  if (orders.resets.contains(source)) messages.push_back({encode_key(Key{Kind::reset, source})});
  if (orders.seeds.contains(source)) messages.push_back({encode_key(Key{Kind::seed, source})});
  const std::int64_t* pieces = find_in(orders.piece_counts, source);
  for (std::int64_t number = 0; pieces != nullptr && number < *pieces; ++number)
    messages.push_back({encode_key(Key{Kind::seed_piece, source, {}, number})});
  return messages;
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
