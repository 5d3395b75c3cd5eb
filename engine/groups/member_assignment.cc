#include "engine/groups/member_assignment.h"

#include <algorithm>

namespace twinlog::engine {
namespace {

// A member that does not say may still have them all.
bool owns_any(const std::optional<PartitionSet>& owned, const MemberAssignment::Partitions& partitions) {
  return std::ranges::any_of(partitions,
                             [&](const auto& entry) { return !owned || owned->contains(entry.first); });
}

std::vector<StoredPartitions> store(const MemberAssignment::Partitions& partitions) {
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

MemberAssignment::Partitions restore(const std::vector<StoredPartitions>& topics, std::int32_t member_epoch) {
  MemberAssignment::Partitions partitions;
  for (const StoredPartitions& topic : topics) {
    for (std::size_t i = 0; i < topic.partitions.size(); ++i) {
      const bool dated = topic.epochs && i < topic.epochs->size();
      partitions[{topic.topic_id, topic.partitions[i]}] = dated ? (*topic.epochs)[i] : member_epoch;
    }
  }
  return partitions;
}

}  // namespace

PartitionSet MemberAssignment::assigned_set() const {
  PartitionSet partitions;
  for (const auto& entry : assigned) partitions.insert(partitions.end(), entry.first);
  return partitions;
}

MemberAssignment reconcile(const MemberAssignment& current, std::int32_t target_epoch,
                           const PartitionSet& target, const std::optional<PartitionSet>& owned,
                           const std::function<bool(const PartitionId&)>& is_held) {
  if (owns_any(owned, current.revoking)) return current;

  MemberAssignment next{.epoch = current.epoch, .previous_epoch = current.epoch};
  for (const auto& entry : current.assigned) {
    (target.contains(entry.first) ? next.assigned : next.revoking).insert(entry);
  }
  if (owns_any(owned, next.revoking)) {
    next.state = MemberState::revoking;
    return next;
  }

  next.revoking.clear();
  next.epoch = target_epoch;
  for (const PartitionId& partition : target) {
    if (next.assigned.contains(partition)) continue;
    if (is_held(partition) && !current.revoking.contains(partition)) {
      next.state = MemberState::awaiting;
    } else {
      next.assigned[partition] = target_epoch;
    }
  }
  const bool unchanged =
      next.epoch == current.epoch && next.state == current.state && next.assigned == current.assigned;
  return unchanged ? current : next;
}

CurrentMemberAssignment to_stored(const MemberAssignment& assignment) {
  return {assignment.epoch, assignment.previous_epoch, assignment.state, store(assignment.assigned),
          store(assignment.revoking)};
}

MemberAssignment from_stored(const CurrentMemberAssignment& stored) {
  return {stored.epoch, stored.previous_epoch, stored.state, restore(stored.assigned, stored.epoch),
          restore(stored.revoking, stored.epoch)};
}

}  // namespace twinlog::engine
