#pragma once

// The assignors that the coordinator runs for groups of the consumer protocol.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"

namespace twinlog::engine {

struct PartitionId {
  Uuid topic;
  std::int32_t index = 0;

  friend auto operator<=>(const PartitionId&, const PartitionId&) = default;
};
using PartitionSet = std::set<PartitionId>;

struct AssignmentProblem {
  struct Member {
    std::vector<Uuid> topics;  // Sorted, and all among `partition_counts`.
    PartitionSet previous;
  };

  std::map<Uuid, std::int32_t> partition_counts;  // Of each topic that has a subscriber.
  std::vector<Member> members;                    // In an order that outlasts their restarts.
};

// Gives each partition to one subscriber. The result is in the order of the problem's members.
using Assignor = std::vector<PartitionSet> (*)(const AssignmentProblem&);

// Evens out the members' partition counts as far as single moves can, and otherwise moves nothing.
std::vector<PartitionSet> assign_uniformly(const AssignmentProblem& problem);
// Cuts each topic into consecutive runs, so topics of one size are split alike, as joins need.
std::vector<PartitionSet> assign_ranges(const AssignmentProblem& problem);

// The assignors that group.consumer.assignors turns on, by name or by Kafka's class name, the default
// first. Never empty: a list with none of ours counts as "uniform".
std::vector<std::string> enabled_assignors(const std::vector<std::string>& setting);
Assignor assignor_named(std::string_view name);

}  // namespace twinlog::engine
