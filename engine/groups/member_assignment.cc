#include "engine/groups/member_assignment.h"

namespace twinlog::engine {
namespace {

std::vector<StoredPartitions> store(const MemberAssignment::Held& partitions) {
  std::vector<StoredPartitions> topics;
  for (const auto& [partition, epoch] : partitions) {
    if (topics.empty() || topics.back().topic_id != partition.topic) {
      topics.push_back({.topic_id = partition.topic});
    }
    StoredPartitions& topic = topics.back();
    topic.partitions.push_back(partition.index);
    (topic.epochs ? *topic.epochs : topic.epochs.emplace()).push_back(epoch);
  }
  return topics;
}

MemberAssignment::Held restore(const std::vector<StoredPartitions>& topics, std::int32_t member_epoch) {
  MemberAssignment::Held partitions;
  for (const StoredPartitions& topic : topics) {
    for (std::size_t i = 0; i < topic.partitions.size(); ++i) {
      const bool dated = topic.epochs && i < topic.epochs->size();
      partitions[{topic.topic_id, topic.partitions[i]}] = dated ? (*topic.epochs)[i] : member_epoch;
    }
  }
  return partitions;
}

}  // namespace

CurrentMemberAssignment to_stored(const MemberAssignment& assignment) {
  return {assignment.epoch, assignment.previous_epoch, assignment.state, store(assignment.assigned),
          store(assignment.revoking)};
}

MemberAssignment from_stored(const CurrentMemberAssignment& stored) {
  return {stored.epoch, stored.previous_epoch, stored.state, restore(stored.assigned, stored.epoch),
          restore(stored.revoking, stored.epoch)};
}

}  // namespace twinlog::engine
