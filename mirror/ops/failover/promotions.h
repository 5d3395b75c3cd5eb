#pragma once

// The records that promote topics, and those that end a promotion. No I/O.

#include "mirror/ops/failover/switch_options.h"
#include "mirror/state/phase.h"

namespace twinlog::mirror {

// The chosen data topics that the switch acts on now. It borrows the flow.
TopicTest switched_topics(const FlowContext& flow, const Choice& choice, Operation operation);

// One era for each topic of the snapshot, with the ends that it has.
std::map<std::string, TopicEra> eras_of(const FlowSnapshot& snapshot, Side live, Timestamp began);
void set_switch_offsets(TopicEra& era, std::int32_t partition, SwitchOffsets at_switch);

// Each link's progress is stored again as a seed, so that what a cut-off worker stores later counts for
// nothing.
Messages promote(const State& state, const FlowSnapshot& snapshot, const NameFilter& chosen,
                 const Promotion& promotion);
// For the topics that `is_lifted` accepts, and for later ones that the patterns match. It lifts their fences
// on the source too.
Messages lift_promotions(const State& state, const NameFilter& patterns, const TopicTest& is_lifted);
// A command of format 1 stopped links by pattern, and left that if it was killed.
Messages lift_unfinished_patterns(const State& state);

// A sentence for the summary of a switch that resumes these topics, which is empty unless some are paused.
std::string describe_pauses(const FlowContext& flow, const std::set<std::string>& topics);

}  // namespace twinlog::mirror
