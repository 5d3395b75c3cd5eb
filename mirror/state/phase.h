#pragma once

// The state machine of one topic. No I/O.
//
//   mirroring -> draining -> promoted -> reversed -> draining back -> mirroring
//
// A switch that is undone leaves a topic as it was. `failover --undo` leads from promoted to mirroring, and
// `retire` from promoted or reversed to retired.

#include "mirror/model/topic_policy.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

enum class Phase : std::uint8_t { mirroring, draining, promoted, reversed, draining_back, retired };

std::string_view name(Phase phase);
Phase phase_of(const TopicPolicy& policy, const State& state, const std::string& source_topic);
// Whether the switch acts on a topic in this phase.
bool acts_on(Operation operation, Phase phase);
// The site that applications use.
Side live_side(Phase phase);

}  // namespace twinlog::mirror
