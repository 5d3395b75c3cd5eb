#pragma once

// How commands reach the workers.

#include <functional>

#include "common/report/report.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Is shown what a command is about to do, and says whether to do it. It may throw Error instead.
using Approve = std::function<bool(const report::Report& plan)>;

// Writes the journal's notes, creating the state topic if need be, and reads them back.
Task<> store_commands(FlowContext& flow);

// Returns when every worker that holds slots has acknowledged the stored commands. One that is silent for the
// session timeout can send no more, and its transaction is aborted. Returns the names of those.
Task<std::vector<std::string>> await_workers(FlowContext& flow);

}  // namespace twinlog::mirror
