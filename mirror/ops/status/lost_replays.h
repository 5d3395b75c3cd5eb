#pragma once

// Replays that the live site has lost, as by an unclean election, before they were copied.

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// With what is left of each, on either site or in a later rescue.
using LostReplays = std::map<RescueName, KeptReplay>;

// Of the snapshot's links. It finds none without the source.
Task<LostReplays> find_lost_replays(FlowContext& flow, const FlowSnapshot& snapshot);

}  // namespace twinlog::mirror
