#pragma once

// A group as an operator sees it. Each call throws ErrorKind::kafka.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/client/cluster.h"

namespace twinlog::client {

struct GroupMember {
  std::string id;
  std::optional<std::string> instance_id;
  std::string client_id;
  std::string host;
  std::set<TopicPartition> assigned;  // Empty in a group that is not one of consumers.
};

struct GroupDescription {
  BrokerId coordinator;
  std::string protocol;  // "classic", "consumer" or "streams".
  std::string state;
  std::string assignor;
  std::vector<GroupMember> members;
};

// Of any of those protocols. Nothing if there is no such group.
Task<std::optional<GroupDescription>> describe_group(Cluster& cluster, std::string group);

// Returns the partitions that were refused.
Task<std::map<TopicPartition, protocol::ErrorCode>> delete_offsets(Cluster& cluster, std::string group,
                                                                   std::set<TopicPartition> partitions);

}  // namespace twinlog::client
