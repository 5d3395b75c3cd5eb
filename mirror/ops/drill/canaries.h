#pragma once

#include "mirror/ops/drill/outcome.h"
#include "mirror/ops/drill/waiting.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Sends records through a topic of the drill's own, which a command has the running workers copy. Its name is
// that of an internal topic, so no mirror copies it onwards. Adds a check, and returns the longest delay.
Task<std::optional<Duration>> send_canaries(FlowContext& flow, const LivePlan& plan, DrillOutcome& outcome,
                                            Interruption is_interrupted);

// Removes the topics, commands and progress of this flow's drills, also of any that was killed.
Task<> remove_canaries(FlowContext& flow);

}  // namespace twinlog::mirror
