#include "engine/groups/embedded_protocol.h"

#include "common/protocol/encoder.h"
#include "engine/groups/member_assignment.h"

namespace twinlog::engine {
namespace {

constexpr protocol::Version newest_version = 3;

}  // namespace

Bytes write_assignment(const PartitionSet& partitions, const Bytes& subscription,
                       const TopicCatalog& topics) {
  EmbeddedAssignment assignment;
  if (const auto asked = read_subscription(subscription)) {
    assignment.version = std::min(asked->version, newest_version);
  }
  for (StoredPartitions& topic : list_by_topic<StoredPartitions>(partitions)) {
    if (auto name = topics.name_of(topic.topic_id)) {
      assignment.assigned.push_back({std::move(*name), std::move(topic.partitions)});
    }
  }
  return Bytes{protocol::encode(assignment, {.version = assignment.version})};
}

PartitionSet identify(const std::vector<NamedPartitions>& named, const TopicCatalog& topics) {
  PartitionSet partitions;
  for (const NamedPartitions& entry : named) {
    const auto topic = topics.find(entry.topic);
    if (!topic) continue;
    for (const std::int32_t index : entry.partitions) partitions.insert({topic->id, index});
  }
  return partitions;
}

}  // namespace twinlog::engine
