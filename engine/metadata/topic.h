#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"

namespace twinlog::engine {

inline constexpr std::string_view offsets_topic = "__consumer_offsets";
inline constexpr std::string_view transactions_topic = "__transaction_state";

constexpr bool is_internal_topic(std::string_view name) {
  return name == offsets_topic || name == transactions_topic;
}

// Who holds one partition.
struct Placement {
  BrokerId leader;
  LeaderEpoch leader_epoch{0};
  std::vector<BrokerId> replicas;
  std::vector<BrokerId> in_sync;

  static void fields(auto& m, auto& field) {
    field(m.leader);
    field(m.leader_epoch);
    field(m.replicas);
    field(m.in_sync);
  }
};

struct Topic {
  std::string name;
  Uuid id;
  std::vector<Placement> partitions;
  std::map<std::string, std::string> overrides;  // The settings made on this topic itself.

  [[nodiscard]] bool has_partition(std::int32_t index) const {
    return index >= 0 && index < std::ssize(partitions);
  }
};

// The partition of an internal topic that stores a group or a transactional id. It is Kafka's choice for
// ASCII keys: Java's string hash, here of the bytes. Stored data depends on it.
std::int32_t partition_for_key(const Topic& topic, std::string_view key);

}  // namespace twinlog::engine
