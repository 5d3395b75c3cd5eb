#pragma once

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// A Job that warns of records which the source holds beyond a promoted link.
Task<bool> warn_of_stray_writes(FlowContext& flow);

// Whether it is worth looking: once it is reversed, the reverse flow writes to the source, and finds other
// writers itself.
bool watches_for_stray_writes(const FlowContext& flow, const std::string& topic);
// The offsets of a promoted link's source, which ends at `end`, that are neither copied nor rescued.
std::int64_t count_stray_writes(const State& state, const TopicPartition& source, SourceOffset end);

}  // namespace twinlog::mirror
