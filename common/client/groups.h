#pragma once

#include <map>
#include <set>
#include <string>

#include "common/client/cluster.h"

namespace twinlog::client {

struct CommittedOffset {
  Offset offset;
  std::string metadata;
  LeaderEpoch leader_epoch;  // Of the last record that was read, if the consumer says.
};

using CommittedOffsets = std::map<TopicPartition, CommittedOffset>;

struct GroupList {
  std::set<std::string> groups;
  std::map<std::string, std::string> states;  // Empty before Kafka 2.6.
  std::set<std::string> share_groups;
  std::map<std::string, std::string> unknown_types;  // By group. These are not among `groups`.
  std::optional<Error> failure;  // Set if a broker did not respond, so that its groups are missing.
};

// Consumer groups, streams groups, and groups that only store offsets.
Task<GroupList> list_consumer_groups(Cluster& cluster);
// The same, with the share groups among `groups` too.
Task<GroupList> list_groups_with_offsets(Cluster& cluster);

// All that the group has committed. Throws ErrorKind::kafka.
Task<CommittedOffsets> fetch_committed_offsets(Cluster& cluster, std::string group);

// The topics in which one of those waits for the end of a transaction.
Task<std::set<std::string>> find_unstable_offsets(Cluster& cluster, std::string group);
// Throws ErrorKind::kafka, as retriable, while there are any.
Task<> require_stable_offsets(Cluster& cluster, std::string group);

// Commits as an outsider, which a group with live members refuses. Returns the partitions that were refused.
Task<std::map<TopicPartition, protocol::ErrorCode>> commit_offsets(Cluster& cluster, std::string group,
                                                                   const CommittedOffsets& offsets);

// Those of the listed groups that have members now. Throws the list's failure, since it then lacks some.
Task<std::set<std::string>> live_groups(Cluster& cluster, const GroupList& list);
// Of a group of the classic protocol: each member's instance id, or else its member id.
Task<std::set<std::string>> group_members(Cluster& cluster, std::string group);
// A group that does not exist is a success. Throws ErrorKind::kafka.
Task<> delete_group(Cluster& cluster, std::string group);

}  // namespace twinlog::client
