#pragma once

#include "mirror/ops/commands/operator.h"
#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// `twinlog retire`: the chosen promoted topics stay on the target for good. With the last of them go the
// flow's internal topics and its fences. It does without a source that is gone.
Task<SwitchResult> retire(FlowPair flows, const Choice& choice, const Operator& who);

}  // namespace twinlog::mirror
