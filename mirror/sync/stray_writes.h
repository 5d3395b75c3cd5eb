#pragma once

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// A Job that warns of records which the source holds beyond a promoted link.
Task<bool> warn_of_stray_writes(FlowContext& flow);

// Whether it is worth looking: in the reverse flow, the mirror itself writes to the source.
bool watches_for_stray_writes(const FlowSettings& flow, const State& state, const std::string& topic);
std::string describe_stray_writes(const FlowSettings& flow, const TopicPartition& source, std::int64_t count);

}  // namespace twinlog::mirror
