#pragma once

#include "mirror/ops/commands/operator.h"
#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// `twinlog restore`: fills the chosen topics that the source has deleted or emptied from their copies. It is
// a failover and a failback of those topics, and may be repeated after it was killed at any step.
Task<SwitchResult> restore(FlowPair flows, SwitchOptions options, const Operator& who);

}  // namespace twinlog::mirror
