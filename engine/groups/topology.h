#pragma once

// What a Kafka Streams topology comes to with the cluster's topics.

#include "engine/groups/step.h"
#include "engine/groups/task_assignor.h"

namespace twinlog::engine {

using Topology = protocol::StreamsGroupHeartbeatRequest::Topology;
using Subtopology = protocol::StreamsGroupHeartbeatRequest::Subtopology;
using InternalTopic = protocol::StreamsGroupHeartbeatRequest::TopicInfo;

struct ConfiguredTopology {
  // Why it has no tasks yet, if it has none.
  std::optional<protocol::StreamsGroupHeartbeatResponse::Status> obstacle;
  std::map<std::string, std::int32_t> partitions;  // Of each topic. Empty if they cannot be decided.
  std::vector<InternalTopic> missing;              // With their partition counts.
  std::map<std::string, SubtopologyTasks> tasks;   // By subtopology.
};

// What is wrong with it whatever the cluster has, if anything.
std::optional<std::string> topology_error(const Topology& topology);
// Call it after topology_error().
ConfiguredTopology configure_topology(const Topology& topology, const TopicCatalog& topics);

// Its source topics and the repartition topics that it reads.
std::vector<std::string> inputs_of(const Subtopology& subtopology);
// All that it names.
std::set<std::string> topics_of(const Topology& topology);

}  // namespace twinlog::engine
