#pragma once

// Share groups (KIP-932). A partition's start offset is the first whose record is not acknowledged.

#include "common/client/groups.h"
#include "common/client/topics.h"

namespace twinlog::client {

// Whether the site can set a share group's start offsets, which came with Kafka 4.1.
Task<bool> has_share_groups(Cluster& cluster);

// As fetch_committed_offsets() and commit_offsets() do for other groups.
Task<CommittedOffsets> fetch_start_offsets(Cluster& cluster, std::string group);
Task<std::map<TopicPartition, protocol::ErrorCode>> set_start_offsets(Cluster& cluster, std::string group,
                                                                      const CommittedOffsets& offsets);

// The settings that were made for the group itself. Both throw ErrorKind::kafka.
Task<std::map<std::string, std::string>> describe_group_configs(Cluster& cluster, std::string group);
Task<> set_group_configs(Cluster& cluster, std::string group, std::map<std::string, std::string> configs);

}  // namespace twinlog::client
