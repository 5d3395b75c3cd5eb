#pragma once

#include <map>

#include "common/client/cluster.h"

namespace twinlog::client {

// The bytes on disk of each partition's largest replica, from the brokers of the last description. It lacks
// the partitions that no broker tells of: many services refuse the request. An empty `only` means all.
Task<std::map<TopicPartition, std::int64_t>> partition_sizes(Cluster& cluster,
                                                             std::vector<TopicPartition> only);

}  // namespace twinlog::client
