#pragma once

// `twinlog failover`. Each call may be repeated after it was killed at any step.

#include "mirror/ops/commands/operator.h"
#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// If the chosen topics are promoted already, it moves the groups that were left out.
Task<SwitchResult> fail_over(FlowContext& flow, const SwitchOptions& options, const Operator& who);

// Resumes mirroring. Throws Error if the target has taken writes. It needs the source only to lift its
// fences, and leaves that to the workers with Contact::target_only.
Task<SwitchResult> undo_failover(FlowContext& flow, const Choice& choice, const Operator& who,
                                 Contact contact);

}  // namespace twinlog::mirror
