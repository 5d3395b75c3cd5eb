#pragma once

#include "mirror/ops/failover/group_handover.h"

namespace twinlog::mirror {

// A restore puts a deleted topic's records before those of the topic that took its name. So a group goes back
// to its last checkpoint in the deleted one, if it had not read that to its end.
Task<> return_to_deleted_topics(const Handover& handover, const FlowSnapshot& snapshot, GroupPlan& plan);

}  // namespace twinlog::mirror
