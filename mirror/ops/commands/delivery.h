#pragma once

// How commands reach the workers.

#include "mirror/ops/commands/operator.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Writes the journal's notes, creating the state topic if need be, and reads them back.
Task<> store_commands(FlowContext& flow);

// Returns when every worker that holds slots has acknowledged the stored commands. One that is silent for the
// session timeout can send no more, and its transaction is aborted. Returns the names of those.
Task<std::vector<std::string>> await_workers(FlowContext& flow);

}  // namespace twinlog::mirror
