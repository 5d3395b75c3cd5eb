#pragma once

#include "mirror/ops/failover/group_handover.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// Sets the links, groups and warnings of a switch that promotes the snapshot's topics. No I/O.
void describe_promotion(const FlowContext& flow, const FlowSnapshot& snapshot, const GroupPlan& groups,
                        SwitchResult& result);

}  // namespace twinlog::mirror
