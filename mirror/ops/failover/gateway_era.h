#pragma once

// What a switch stores for the gateways. No I/O.

#include "mirror/ops/failover/handover.h"

namespace twinlog::mirror {

// The records that begin the gateways' next era. `drained` has the links from the site that clients leave.
StepRecords next_gateway_era(const Handover& handover, const FlowSnapshot& drained, EraNumber flow_era);

}  // namespace twinlog::mirror
