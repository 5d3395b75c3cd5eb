#pragma once

#include "mirror/ops/failover/group_handover.h"

namespace twinlog::mirror {

// Where the chosen groups would go on the source that a failback has left on the target.
// Its moves are those of the reverse flow, and never lower an offset. Those into a topic that the source has
// deleted are left out.
Task<GroupPlan> plan_groups_left_on_target(FlowPair flows, const Choice& choice);

}  // namespace twinlog::mirror
