#pragma once

// A broker deletes committed offsets with their topic, but the copy stays. So a planned failover places those
// groups by their checkpoints.

#include "mirror/ops/failover/group_handover.h"

namespace twinlog::mirror {

// Adds to `moves`. A restore puts a deleted topic's records before those of the topic that took its name, so
// there a group that has read the new one goes back too, if it had not read the deleted one to its end.
// REQUIRES: the snapshot has the source.
Task<> return_to_deleted_topics(const Handover& handover, const FlowSnapshot& snapshot,
                                std::vector<GroupMove>& moves, GroupPlan& plan);

}  // namespace twinlog::mirror
