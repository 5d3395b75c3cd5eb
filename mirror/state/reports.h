#pragma once

// What workers and `verify` have seen, kept in the state topic for other processes to read.

#include <map>
#include <optional>

#include "common/client/partition_io.h"
#include "common/protocol/field.h"
#include "mirror/state/format.h"

namespace twinlog::mirror {

// A link's last `twinlog verify` that compared all of it, or that found a difference.
struct Verification {
  Timestamp time = no_timestamp;
  std::int64_t different = 0;  // Records.
  SourceOffset compared_to;    // Unknown unless all that the source held before it was compared.
  Uuid source_topic_id;
  Uuid target_topic_id;
  Offset entry;  // Where the record lies in the state topic; not stored.

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.time, m.different, m.compared_to, m.source_topic_id, m.target_topic_id);
  }
};

// The end of a source partition, when its link was last seen to be behind.
struct SourceEnd {
  SourceOffset next;  // To copy.
  SourceOffset end;
  Timestamp seen = no_timestamp;

  static void fields(auto& m, auto& field) { protocol::each(field, m.next, m.end, m.seen); }
};

// A worker has measured all links of these slots. Those that were behind have a SourceEnd.
struct LagRound {
  Timestamp time = no_timestamp;
  std::int64_t slots = 0;  // A bit for each.

  void add(Slot slot) { slots |= std::int64_t{1} << slot.value; }
  void remove(Slot slot) { slots &= ~(std::int64_t{1} << slot.value); }
  [[nodiscard]] bool has(Slot slot) const { return ((slots >> slot.value) & 1) != 0; }

  static void fields(auto& m, auto& field) { protocol::each(field, m.time, m.slots); }
};

// A source topic as it was when the flow first ran with auto.offset.reset=latest.
struct FirstStart {
  Uuid topic_id;
  std::vector<SourceOffset> ends;  // By partition. Unknown for a topic that the flow did not copy then.

  static void fields(auto& m, auto& field) { protocol::each(field, m.topic_id, m.ends); }
};

struct GroupPartition {
  std::string group;
  TopicPartition partition;

  friend auto operator<=>(const GroupPartition&, const GroupPartition&) = default;
};

// As a group has committed it.
struct GroupOffset {
  SourceOffset offset;
  LeaderEpoch leader_epoch;

  static void fields(auto& m, auto& field) { protocol::each(field, m.offset, m.leader_epoch); }
  friend bool operator==(const GroupOffset&, const GroupOffset&) = default;
};

// Partitions and topics are the source's. Does no I/O.
struct Reports {
  // Returns false for a kind that is not its own.
  bool apply(const stored::Key& key, const records::Record& record);
  // When a worker last measured the lag of all of the slot's links, if one ever has.
  [[nodiscard]] std::optional<Timestamp> measured(Slot slot) const;

  std::map<TopicPartition, Verification> verifications;
  std::map<TopicPartition, SourceEnd> source_ends;
  std::map<std::int32_t, LagRound> lag_rounds;  // By the first of their slots.
  // The entry for the empty name is written last, and says that the others are complete.
  std::map<std::string, FirstStart> first_start;
  // Committed offsets on the source, for links that share their target partition.
  std::map<GroupPartition, GroupOffset> group_offsets;
  // The groups whose committed leader epochs mean nothing.
  std::map<std::string, bool> stale_epochs;
};

// The records that set each of those. Nothing removes the entry.
namespace state_record {

client::Message verification(const TopicPartition& source, const std::optional<Verification>& verification);
client::Message source_end(const TopicPartition& source, const std::optional<SourceEnd>& end);
// REQUIRES: it has a slot.
client::Message lag_round(const LagRound& round);
client::Message first_start(const std::string& topic, const std::optional<FirstStart>& start);
client::Message group_offset(const GroupPartition& source, std::optional<GroupOffset> offset);
client::Message stale_epochs(const std::string& group, std::optional<bool> are_stale);

}  // namespace state_record
}  // namespace twinlog::mirror
