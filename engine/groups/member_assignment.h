#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "engine/groups/assignors.h"
#include "engine/groups/group_records.h"

namespace twinlog::engine {

// The partitions or tasks that a member has, on its way to its target.
template <class Id>
struct Assignment {
  // Each with the epoch at which the member got it.
  using Held = std::map<Id, std::int32_t>;
  using Set = std::set<Id>;

  std::int32_t epoch = 0;
  std::int32_t previous_epoch = 0;
  MemberState state = MemberState::stable;
  Held assigned;
  Held revoking;

  [[nodiscard]] Set assigned_set() const {
    Set ids;
    for (const auto& entry : assigned) ids.insert(ids.end(), entry.first);
    return ids;
  }

  // Whether the member has had it ever since that epoch.
  [[nodiscard]] bool has_held(const Id& id, std::int32_t since) const {
    return std::ranges::any_of(std::array{&assigned, &revoking}, [&](const Held* held) {
      const auto found = held->find(id);
      return found != held->end() && found->second <= since;
    });
  }

  // The response that raised its epoch may have been lost, which is harmless if it claims nothing extra.
  [[nodiscard]] bool accepts(std::int32_t claimed, const std::optional<Set>& owned) const {
    return claimed == epoch || (claimed < epoch && claimed == previous_epoch && owned &&
                                std::ranges::includes(assigned_set(), *owned));
  }

  friend bool operator==(const Assignment&, const Assignment&) = default;
};

using MemberAssignment = Assignment<PartitionId>;

// The member's next step towards `target`. It first gives up what it must, staying at its epoch until
// it says that it has. Then it moves to `target_epoch`, and gets each partition once nobody else holds it.
// `owned` is what the member says that it has, if it says.
template <class Id>
Assignment<Id> reconcile(const Assignment<Id>& current, std::int32_t target_epoch, const std::set<Id>& target,
                         const std::optional<std::set<Id>>& owned, const auto& is_held) {
  // A member that does not say may still have them all.
  const auto may_own = [&](const auto& entry) { return !owned || owned->contains(entry.first); };
  if (std::ranges::any_of(current.revoking, may_own)) return current;

  Assignment<Id> next{.epoch = current.epoch, .previous_epoch = current.epoch};
  for (const auto& entry : current.assigned) {
    (target.contains(entry.first) ? next.assigned : next.revoking).insert(entry);
  }
  if (std::ranges::any_of(next.revoking, may_own)) {
    next.state = MemberState::revoking;
    return next;
  }

  next.revoking.clear();
  next.epoch = target_epoch;
  for (const Id& id : target) {
    if (next.assigned.contains(id)) continue;
    if (is_held(id) && !current.revoking.contains(id)) {
      next.state = MemberState::awaiting;
    } else {
      next.assigned[id] = target_epoch;
    }
  }
  const bool unchanged =
      next.epoch == current.epoch && next.state == current.state && next.assigned == current.assigned;
  return unchanged ? current : next;
}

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
