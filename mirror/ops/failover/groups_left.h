#pragma once

#include "mirror/ops/commands/operator.h"
#include "mirror/ops/failover/group_handover.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// Where the chosen groups would go on the source that a failback has left on the target.
// Its moves are those of the reverse flow, and never lower an offset. Those into a topic that the source has
// deleted are left out.
Task<GroupPlan> plan_groups_left_on_target(FlowPair flows, const Choice& choice);

using GroupSwitch = std::function<Task<SwitchResult>(const SwitchOptions&, const Operator&)>;
// Whether an earlier switch has left any of the chosen groups on that side.
bool has_groups_left(const State& state, Side side, const Choice& choice);
// A switch moves the groups of its own topics. This follows one that has succeeded, for those of other
// topics.
Task<> move_earlier_groups(const GroupSwitch& run, SwitchOptions options, const Operator& who,
                           SwitchResult& result);

}  // namespace twinlog::mirror
