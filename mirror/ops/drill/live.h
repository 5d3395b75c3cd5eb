#pragma once

#include "mirror/model/settings.h"
#include "mirror/ops/drill/outcome.h"
#include "mirror/ops/drill/waiting.h"

namespace twinlog::mirror {

// Rehearses on the running mirror, and removes what it has made. Whatever goes wrong is a failed check.
Task<> run_live_drill(const DrillPlan& plan, FlowSettings settings, DrillOutcome& outcome,
                      Interruption is_interrupted);

}  // namespace twinlog::mirror
