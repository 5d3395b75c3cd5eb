#pragma once

#include "mirror/ops/commands/operator.h"
#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// `twinlog failback`. It may be repeated after it was killed at any step. If none of the chosen topics is
// failed over, it moves the groups that were left out.
Task<SwitchResult> fail_back(FlowPair flows, const SwitchOptions& options, const Operator& who);

}  // namespace twinlog::mirror
