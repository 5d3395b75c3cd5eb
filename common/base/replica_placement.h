#pragma once

// Choosing brokers for replicas.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "common/base/ids.h"

namespace twinlog {

using Replicas = std::vector<BrokerId>;  // The preferred leader comes first.
using Racks = std::map<BrokerId, std::string>;

inline bool has(const Replicas& replicas, BrokerId broker) {
  return std::ranges::count(replicas, broker) > 0;
}
Replicas without(Replicas some, const Replicas& others);

struct ReplicaRequirement {
  std::size_t count = 1;
  Replicas present;  // Kept as far as evenness allows, so that little data moves.
};

// Gives each partition as many racks as it can have, and within that each broker an even share of replicas
// and of preferred leaders. `rotation` decides among equals. REQUIRES: no count is above the brokers'.
std::vector<Replicas> place_replicas(const Racks& brokers,
                                     const std::vector<ReplicaRequirement>& requirements,
                                     std::size_t rotation = 0);

// "1,2,3".
std::string to_string(const Replicas& replicas);

}  // namespace twinlog
