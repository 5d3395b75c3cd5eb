#pragma once

// The settings under which a flow's state topic and its checkpoints keep their records.

#include "common/client/topics.h"
#include "mirror/model/risk.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// What must change so that a compacted topic loses nothing. No I/O.
client::ConfigChanges changes_to_keep_records(const client::TopicConfigs& configs);

// A risk for each of the two topics that has a setting which loses records, or whose settings may not be
// read.
Task<std::vector<Risk>> find_internal_settings_risks(FlowContext& flow);
// Changes such settings, and logs that. Throws Error if the state topic's cannot be changed.
Task<> repair_internal_settings(FlowContext& flow);

}  // namespace twinlog::mirror
