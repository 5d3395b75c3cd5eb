#pragma once

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

// Adds the groups that read the snapshot's topics, and the risks among them.
Task<> add_groups(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice, FlowStatus& status);

}  // namespace twinlog::mirror
