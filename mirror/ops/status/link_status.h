#pragma once

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

// `progress` is null for the flow as a whole, or for a link that has none.
std::string_view guarantee_of(const FlowSettings& flow, const Progress* progress);

// Adds each link's state and lag: first the pictured ones in their order, then those that a worker saw behind
// and that only the source could picture. REQUIRES: the status has its workers.
Task<> add_links(FlowContext& flow, const Picture& picture, const Choice& choice, FlowStatus& status);

}  // namespace twinlog::mirror
