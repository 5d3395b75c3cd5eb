#pragma once

// Risks in what the target holds, which take a look at its records.

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

// Notes in each link's progress the foreign writes that no worker has stored yet.
Task<> find_foreign_writes(FlowContext& flow, FlowSnapshot& snapshot);
// Adds the foreign writes, those that no worker has found yet included.
Task<> add_writers(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status);
// Adds the copies whose records a read_committed consumer cannot get at.
Task<> add_open_transactions(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status);
// Adds the links whose copies have lost records that the source still keeps. Only for a snapshot that has the
// source.
Task<> add_dropped_records(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status);

}  // namespace twinlog::mirror
