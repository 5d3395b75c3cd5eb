#pragma once

// `twinlog reverse`, which is also the first part of a failback.

#include "mirror/ops/failover/reverse_plan.h"

namespace twinlog::mirror {

struct PreparedReversal {
  ReversePlan plan;
  StepRecords records;  // They start the reverse flow.
};

// Fences the source if that is still due, plans afresh, and saves the records that the target lacks unless
// they are to be appended.
Task<PreparedReversal> prepare_reversal(Switch& steps, FlowPair flows, const SwitchOptions& options);
void describe_plan(const ReversePlan& plan, FlowPair flows, RescueMode mode, SwitchResult& result);

Task<SwitchResult> reverse(FlowPair flows, const SwitchOptions& options, const Operator& who);

}  // namespace twinlog::mirror
