#pragma once

// `twinlog groups`. Each group succeeds or fails by itself. These wait out passing faults on their own, and
// are not to be repeated.

#include <functional>

#include "common/client/cluster.h"
#include "common/report/report.h"
#include "tools/kafka_tools/admin/reset_rules.h"

namespace twinlog::mirror::admin {

using GroupChoice = std::set<std::string>;  // Empty means all.

enum class GroupView : std::uint8_t { offsets, members, state };

struct Reset {
  PartitionChoice partitions;  // Empty means those on which the group has a committed offset.
  Destination to;
  std::optional<OffsetPlan> plan;  // In place of both.
  bool executes = false;
  bool exports = false;
};

// With `states`, even an empty list, a table of the groups that are in one of them.
Task<report::Report> list_groups(client::Cluster& cluster,
                                 const std::optional<std::vector<std::string>>& states);
Task<report::Report> describe_groups(client::Cluster& cluster, const GroupChoice& groups, GroupView view);
Task<report::Report> remove_groups(client::Cluster& cluster, const GroupChoice& groups);

// In group_offsets.cc.
Task<report::Report> reset_offsets(client::Cluster& cluster, const GroupChoice& groups, const Reset& reset);
Task<report::Report> remove_offsets(client::Cluster& cluster, const GroupChoice& groups,
                                    const PartitionChoice& choice);

// Runs `step` for one group after another, and adds what it throws to the response's failures.
Task<> for_each_group(client::Cluster& cluster, GroupChoice groups, report::Report& output,
                      const std::function<Task<>(const std::string&)>& step);
// Throws Error if the group has members. False if it does not exist.
Task<bool> require_idle(client::Cluster& cluster, const std::string& group);
Error no_such_group(const client::Cluster& cluster, const std::string& group);

}  // namespace twinlog::mirror::admin
