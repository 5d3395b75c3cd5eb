#pragma once

#include <functional>
#include <map>
#include <optional>

#include "engine/groups/assignors.h"
#include "engine/groups/group_records.h"

namespace twinlog::engine {

// The partitions that a member of the consumer protocol has, on its way to its target.
struct MemberAssignment {
  // Each partition with the epoch at which the member got it.
  using Partitions = std::map<PartitionId, std::int32_t>;

  std::int32_t epoch = 0;
  std::int32_t previous_epoch = 0;
  MemberState state = MemberState::stable;
  Partitions assigned;
  Partitions revoking;

  [[nodiscard]] PartitionSet assigned_set() const;
  friend bool operator==(const MemberAssignment&, const MemberAssignment&) = default;
};

// The member's next step towards `target`. It first gives up what it must, staying at its epoch until
// it says that it has. Then it moves to `target_epoch`, and gets each partition once nobody else holds it.
// `owned` is what the member says that it has, if it says.
MemberAssignment reconcile(const MemberAssignment& current, std::int32_t target_epoch,
                           const PartitionSet& target, const std::optional<PartitionSet>& owned,
                           const std::function<bool(const PartitionId&)>& is_held);

CurrentMemberAssignment to_stored(const MemberAssignment& assignment);
MemberAssignment from_stored(const CurrentMemberAssignment& stored);

// Between a set and any list of structures that have `topic_id` and `partitions`.
template <class Topic>
std::vector<Topic> list_by_topic(const PartitionSet& partitions) {
  std::vector<Topic> topics;
  for (const PartitionId& partition : partitions) {
    if (topics.empty() || topics.back().topic_id != partition.topic) {
      topics.emplace_back().topic_id = partition.topic;
    }
    topics.back().partitions.push_back(partition.index);
  }
  return topics;
}

template <class Topic>
PartitionSet to_partition_set(const std::vector<Topic>& topics) {
  PartitionSet partitions;
  for (const Topic& topic : topics) {
    for (const std::int32_t index : topic.partitions) partitions.insert({topic.topic_id, index});
  }
  return partitions;
}

}  // namespace twinlog::engine
