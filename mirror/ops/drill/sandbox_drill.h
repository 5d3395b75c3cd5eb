#pragma once

#include "mirror/config/flow_loader.h"
#include "mirror/ops/drill/outcome.h"
#include "mirror/ops/drill/waiting.h"

namespace twinlog::mirror {

// Throws Error, with the plan's line, where the plan and the file do not fit together. Starts nothing.
void check_sandbox_plan(const DrillPlan& plan, const FlowLoader& real, const FlowName& flow);

// Runs the plan's steps under its load, and accounts for every record. Whatever goes wrong is a failed check.
Task<> run_sandbox_drill(const DrillPlan& plan, const FlowLoader& real, FlowName flow, bool keeps_directory,
                         DrillOutcome& outcome, Interruption is_interrupted);

}  // namespace twinlog::mirror
