#pragma once

#include "mirror/ops/failover/switch.h"
#include "mirror/ops/failover/switch_options.h"

namespace twinlog::mirror {

// Whether a forced failback is the last switch, so that only resume_flow() is left to do. Read both flows'
// states first.
bool awaits_resumption(FlowPair flows);
// Fences the target, rescues what only that has, and resumes the flow. Applications go on using the source.
Task<SwitchResult> resume_flow(FlowPair flows, const SwitchOptions& options, const Operator& who);

}  // namespace twinlog::mirror
