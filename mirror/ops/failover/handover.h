#pragma once

// What a planned failover and a failback share: emptying a flow, and moving its groups.

#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/status/group_moves.h"

namespace twinlog::mirror {

struct Timeouts {
  Duration quiet_for{5000};
  Duration timeout{300'000};
};

struct Handover {
  TopicTest is_chosen;
  TopicTest must_be_quiet;
  NameFilter chosen_groups;
  NameFilter followed_groups;
  Timeouts timeouts;
  // Notes, in the journal, the orders that stop the links or let them go on.
  std::function<void(Promotion::Stage)> order;
};

struct GroupPlan {
  std::vector<GroupMove> moves;
  std::vector<std::string> warnings;
};

// Throws Error, with all the reasons, while the source has live consumers or a link is stalled or paused.
// Otherwise returns where the groups would go now.
Task<GroupPlan> check_handover(FlowContext& flow, const Handover& handover, const FlowSnapshot& snapshot);

// Returns once writers have stopped, and the links have drained and stand still at the stage `stopping`. If
// no worker copies, this process does. Throws Error, with the links running, if something blocks it or when
// time is up.
Task<FlowSnapshot> drain(FlowContext& flow, const Handover& handover);

// Commits the moves on the target, and adds a warning for each group that has members there.
Task<> commit_moves(FlowContext& flow, GroupPlan& plan);
void warn_of_live_groups(const FlowSettings& flow, const SiteGroups& on_target, GroupPlan& plan);

}  // namespace twinlog::mirror
