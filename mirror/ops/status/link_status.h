#pragma once

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

// `position` is null for the flow as a whole, or for a link that has none.
std::string_view guarantee_of(const FlowSettings& flow, const LinkPosition* position);

// Adds each link's state and lag: first the snapshot's in their order, then those that a worker saw behind
// and that the snapshot lacks without the source.
Task<> add_links(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice, FlowStatus& status);

}  // namespace twinlog::mirror
