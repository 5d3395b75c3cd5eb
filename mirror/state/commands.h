#pragma once

// The operator's commands in a state topic, and the workers' acknowledgements. Workers never write the keys
// of commands.

#include <map>
#include <set>

#include "common/client/partition_io.h"
#include "common/protocol/field.h"
#include "mirror/model/topic_overrides.h"
#include "mirror/state/era.h"
#include "mirror/state/format.h"
#include "mirror/state/write_order.h"

namespace twinlog::mirror {

// To go on from another source offset.
struct Reset {
  SourceOffset to;
  std::string source_cluster;
  Uuid source_topic_id;
  // If known, this skips the one record before `to`, and holds only while the link's progress is here.
  SourceOffset skips_from;
  bool is_rescue = false;  // By a switch, which has rescued the records before `to`.
  Offset order;            // Where in the state topic it was decided; not stored.

  static void fields(auto& m, auto& field) {
    field(m.to);
    field(m.source_cluster);
    field(m.source_topic_id);
    field(m.skips_from, protocol::tagged(0));
    field(m.is_rescue, protocol::tagged(1));
  }
};

// A worker has stopped and stored all that the commands before this offset ask.
struct Acknowledgement {
  Incarnation worker;
  Offset commands_end;

  static void fields(auto& m, auto& field) { protocol::each(field, m.worker, m.commands_end); }
};

// Why a link does not copy, as its last holder found.
struct Stall {
  std::string reason;
  SourceOffset offset;
  bool is_refused_record = false;

  static void fields(auto& m, auto& field) { protocol::each(field, m.reason, m.offset, m.is_refused_record); }
  friend bool operator==(const Stall&, const Stall&) = default;
};

// How a live drill ended.
struct DrillRecord {
  static constexpr std::size_t kept = 5;

  std::string name;
  Timestamp started;
  std::int64_t length_ms = 0;
  bool passed = false;
  std::string failures;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.name, m.started, m.length_ms, m.passed, m.failures);
  }
};

// A seed without its offset map, which lies in pieces.
struct SeedHead {
  LinkPosition position;
  std::int64_t pieces = 0;
  std::int64_t first_chunk = 0;

  static void fields(auto& m, auto& field) {
    field(m.position);
    field(m.pieces);
    field(m.first_chunk, protocol::tagged(0));
  }
};

// What the topic holds of those. Partitions and topics are the source's, unless said otherwise. Does no I/O.
struct Commands {
  // Passes over kinds that are not its own.
  void apply(const stored::Key& key, const records::Record& record, WriteVersion version);

  Offset end{0};  // After the last record that workers must obey.
  TopicOverrides overrides;
  std::map<TopicPartition, Reset> resets;
  // Progress to replace a link's stored one. Each has its own place in the topic as its applied reset.
  std::map<TopicPartition, LinkProgress> seeds;
  std::map<TopicPartition, SwitchOffsets>
      switch_offsets;  // Of format 1. Later failovers have theirs in their eras.
  // The target's topics that were no copies at the failover, each with the sum of its partitions' ends.
  std::map<std::string, std::int64_t> own_topics;
  bool is_reversed = false;  // The flow's workers are to run the reverse flow too.
  std::map<std::string, Acknowledgement> acknowledgements;  // By worker.
  std::map<TopicPartition, Stall> stalls;
  std::map<Timestamp, DrillRecord> drills;  // By their starts.
  std::map<TopicPartition, std::map<std::int64_t, std::string>> seed_pieces;
  std::map<TopicPartition, SeedHead> seed_heads;
  // The commands that name topics by patterns, as they were decided. `overrides` follows from them.
  template <class Order>
  using ByVersion = std::multimap<WriteVersion, std::pair<std::vector<std::string>, Order>>;
  ByVersion<bool> pauses;
  ByVersion<Promotion> promotions;
};

// The value at `key`, or null.
template <class Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// The records that set each of those. Nothing removes the entry.
namespace state_record {

using Patterns = std::vector<std::string>;

client::Message reset(const TopicPartition& source, const Reset& reset);
client::Message pause(const Patterns& topics, bool pauses);
client::Message promotion(const Patterns& topics, Promotion promotion);
client::Message topic_promotion(const std::string& topic, const std::optional<Promotion>& promotion);
client::Message no_switch_offsets(const TopicPartition& source);
client::Message own_topic(const std::string& topic, std::optional<std::int64_t> ends);
client::Message route(const std::string& topic, const std::optional<Route>& route);
client::Message reversal(const NameFilter& gained, const NameFilter& failed_over,
                         const PatternCommands<Promotion>& promotions = {});
client::Message reversed(bool is_reversed);
std::vector<client::Message> seed(const TopicPartition& source, const LinkProgress& progress);
client::Message acknowledgement(const std::string& worker, Acknowledgement acknowledgement);
client::Message stall(const TopicPartition& source, const std::optional<Stall>& stall);
client::Message drill(Timestamp started, const std::optional<DrillRecord>& drill);
// Removes the reset, the seed and its pieces that a link has.
std::vector<client::Message> forget_link(const TopicPartition& source, const Commands& commands);

}  // namespace state_record
}  // namespace twinlog::mirror
