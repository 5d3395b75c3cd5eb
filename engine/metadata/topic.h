#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/replica_placement.h"
#include "common/base/require.h"
#include "common/protocol/field.h"

namespace twinlog::engine {

inline constexpr std::string_view offsets_topic = "__consumer_offsets";
inline constexpr std::string_view transactions_topic = "__transaction_state";

constexpr bool is_internal_topic(std::string_view name) {
  return name == offsets_topic || name == transactions_topic;
}

// One partition's leader, replicas and ISR. Every member of `isr` and of `eligible` has all committed
// records.
struct PartitionRegistration {
  BrokerId leader;  // Unknown exactly when `isr` is empty.
  LeaderEpoch leader_epoch{0};
  Replicas replicas;
  Replicas isr;
  Replicas
      eligible;  // Kafka's ELR: they left an ISR that fell below min ISR. Nothing is committed without them.
  // During a reassignment, `replicas` is the union of these two.
  Replicas origin;
  Replicas target;

  [[nodiscard]] bool is_reassigning() const { return !target.empty(); }
  // min.insync.replicas, capped as in Kafka at the number of replicas.
  [[nodiscard]] std::size_t effective_min_isr(std::int32_t setting) const {
    return std::min(static_cast<std::size_t>(setting), (is_reassigning() ? origin : replicas).size());
  }

  friend bool operator==(const PartitionRegistration&, const PartitionRegistration&) = default;
  static void fields(auto& m, auto& field) {
    field(m.leader);
    field(m.leader_epoch);
    field(m.replicas);
    field(m.isr);
    field(m.eligible, protocol::tagged(0));
    field(m.origin, protocol::tagged(1));
    field(m.target, protocol::tagged(2));
  }
};

// How far a replica's log goes.
struct LogEnd {
  LeaderEpoch epoch;  // Of its last batch.
  Offset offset;

  friend auto operator<=>(const LogEnd&, const LogEnd&) = default;
  static void fields(auto& m, auto& field) { protocol::each(field, m.epoch, m.offset); }
};

// A reassignment has taken the partition from the broker, in that leader epoch.
struct RemovedReplica {
  std::int32_t partition = 0;
  BrokerId broker;
  LeaderEpoch leader_epoch;

  friend bool operator==(const RemovedReplica&, const RemovedReplica&) = default;
  static void fields(auto& m, auto& field) { protocol::each(field, m.partition, m.broker, m.leader_epoch); }
};

// A topic that is created with this key takes over the stray partitions of the topic with that id.
inline constexpr std::string_view adopt_key = "twinlog.adopt.topic.id";

struct Topic {
  std::string name;
  Uuid id;
  std::vector<PartitionRegistration> partitions;
  std::map<std::string, std::string> overrides;  // The settings made on this topic itself.
  Uuid adopts;                                   // See adopt_key.
  std::map<std::pair<std::int32_t, BrokerId>, LeaderEpoch> removed_replicas;

  [[nodiscard]] bool has_partition(std::int32_t index) const {
    return index >= 0 && index < std::ssize(partitions);
  }
  // REQUIRES: has_partition(index).
  [[nodiscard]] const PartitionRegistration& at(std::int32_t index) const {
    require(has_partition(index));
    return partitions[static_cast<std::size_t>(index)];
  }
  // The partitions for which `key`, a list of partition:broker or "*", names this broker.
  [[nodiscard]] std::set<std::int32_t> throttled(const std::string& key, BrokerId broker) const;
};

// The partition of an internal topic that stores a group or a transactional id. It is Kafka's choice for
// ASCII keys: Java's string hash, here of the bytes. Stored data depends on it.
std::int32_t partition_for_key(const Topic& topic, std::string_view key);

}  // namespace twinlog::engine
