#pragma once

#include "mirror/ops/failover/switch.h"
#include "mirror/ops/failover/switch_options.h"

namespace twinlog::mirror {

// Makes the flow's source live again, and never contacts its target. It takes no choice of topics or groups.
Task<SwitchResult> force_failback(FlowPair flows, const SwitchOptions& options, const Operator& who);

// Reads the reverse flow's state, and first ends a forced failback whose command has died.
Task<> await_forced_failback(FlowContext& back, const Operator& who);
// The records that have the reverse flow's links go on, or else leave them as a planned failback would have.
Messages forget_forced_failback(FlowPair flows, bool goes_on);

}  // namespace twinlog::mirror
