#pragma once

#include "mirror/ops/drill/outcome.h"
#include "mirror/ops/drill/waiting.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// Fails copies of the real groups over, and checks that each reads the same next record on the target as on
// the source. The real groups are only read. Adds a check, and returns how long moving the copies took.
Task<std::optional<Duration>> fail_shadows_over(FlowContext& flow, const Choice& choice, Duration timeout,
                                                DrillOutcome& outcome, Interruption is_interrupted);

// Removes the groups of this flow's drills, also of any that was killed.
Task<> remove_shadows(FlowContext& flow);

}  // namespace twinlog::mirror
