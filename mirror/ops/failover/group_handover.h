#pragma once

// Moving the groups in a switch.

#include "mirror/ops/failover/handover.h"
#include "mirror/state/step.h"

namespace twinlog::mirror {

// A little above Kafka's default session timeout.
inline constexpr Duration member_timeout{50'000};

struct GroupPlan {
  std::vector<GroupMove> moves;     // Of the chosen groups.
  std::vector<GroupMove> left_out;  // Of the others that the flow follows.
  std::vector<std::string> warnings;
  SiteGroups on_target;
  std::map<std::string, GroupConfigs> share_groups;

  [[nodiscard]] std::set<std::string> names() const;  // Of the chosen groups.
};

// The chosen groups that have members on the site and may read the topics, with their committed offsets.
Task<SiteGroups> find_consumers(client::Cluster& site, NameFilter chosen, NameFilter followed,
                                TopicTest reads);
[[noreturn]] void refuse_consumers(const client::Cluster& site, const SiteGroups& consumers);
// Waits for members that are only timing out. Throws Error at the deadline, or as soon as one commits.
Task<> await_no_consumers(client::Cluster& site, SiteGroups consumers, Instant deadline);

// Where the groups would go now. Without the source, that is from what the target knows. Throws Error for a
// group that is further on the target, unless the options say what to do with it.
Task<GroupPlan> plan_groups(const Handover& handover, const FlowSnapshot& snapshot);
// Marks the moves of groups that have members on the target.
void leave_live_groups(const FlowSettings& flow, GroupPlan& plan);
// Commits the moves on the flow's target.
Task<> commit_moves(FlowContext& flow, GroupPlan& plan);

// The records that say which groups are still on the site that is left.
Messages note_groups_left(const Handover& handover, const GroupPlan& plan);
// For a failover: a group that was to read rescued records on the source will not find them on the target.
Messages note_passed_rescues(const State& state, const GroupPlan& plan);
// The warnings of that.
std::vector<std::string> describe_passed_rescues(const State& state, const GroupPlan& plan);
// For a failback: a group that began on the target may be placed past the records of an earlier rescue.
Messages note_groups_new_to_rescues(const FlowContext& out, const GroupPlan& plan);
// For groups that a failback left on the target, and that are moved after it.
Messages note_late_placements(const State& state, const GroupPlan& plan);
// A sentence for the summary, which is empty if all were moved.
std::string describe_groups_left(const GroupPlan& plan);
// The same for a command that has nothing to do, of the groups that earlier ones left on that side.
std::string describe_groups_left(const State& state, Side side);

}  // namespace twinlog::mirror
