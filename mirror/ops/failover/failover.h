#pragma once

// `twinlog failover`. Each call may be repeated after it was killed at any step.

#include "mirror/ops/failover/handover.h"

namespace twinlog::mirror {

// With `force` the source is never contacted, and need not be in the flow's settings.
Task<report::Report> fail_over(FlowContext& flow, const Choice& choice, Timeouts timeouts, bool force,
                               const Approve& approve);

// Resumes mirroring. Throws Error if the target has taken writes. Does not contact the source.
Task<report::Report> undo_failover(FlowContext& flow, const Choice& choice, const Approve& approve);

// Lets the links of the chosen topics run again.
Task<> lift_promotion(FlowContext& flow, const Choice& choice, const FlowSnapshot& snapshot);

}  // namespace twinlog::mirror
