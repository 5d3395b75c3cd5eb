#pragma once

// Workers share a flow by slots. Each link belongs to one, and one more stands for the leader's work:
// creating topics, syncing settings, ACLs and groups, and heartbeats.

#include <set>
#include <string>

#include "common/base/ids.h"
#include "common/protocol/field.h"
#include "common/records/partitioner.h"

namespace twinlog::mirror {

using Slot = Strong<struct SlotTag, std::int32_t>;
using Slots = std::set<Slot>;
using Generation = Strong<struct GenerationTag, std::int64_t>;    // Counts one slot's changes of hands.
using Incarnation = Strong<struct IncarnationTag, std::int64_t>;  // Random, for one run of one worker.

Incarnation random_incarnation();

inline constexpr std::int32_t link_slot_count = 64;
inline constexpr Slot leader_slot{link_slot_count};
inline constexpr std::int32_t slot_count = link_slot_count + 1;

// Part of the stored format. A topic's partitions take neighbouring slots, so that they spread evenly.
inline Slot slot_of(const TopicPartition& source) {
  return Slot{
      (records::partition_for_key(source.topic, link_slot_count) + source.partition % link_slot_count) %
      link_slot_count};
}

// A bid for a slot. The first one of the highest generation holds.
struct Claim {
  Generation generation;
  Incarnation claimant;
  std::string worker;            // Empty if the claimant leaves the slot free.
  std::string transactional_id;  // Empty unless the worker copies in transactions.
  std::int16_t format = 1;       // The newest that the worker reads.

  [[nodiscard]] bool is_free() const { return worker.empty(); }

  // The first two are in the record's key.
  static void fields(auto& m, auto& field) {
    field(m.worker);
    field(m.transactional_id);
    field(m.format, protocol::tagged(0));
  }
  friend bool operator==(const Claim&, const Claim&) = default;
};

}  // namespace twinlog::mirror
