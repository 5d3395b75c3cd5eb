#pragma once

// Replays that the live site has lost, as by an unclean election, before they were copied.

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// With what is left of each, on either site or in a later rescue.
using LostReplays = std::map<RescueName, KeptReplay>;

// Those on a live source that its link has yet to read.
enum class UncopiedReplays : std::uint8_t { trusted, doubted };

// Of the snapshot's links. Without the source, it finds those on the source that the target lacks.
Task<LostReplays> find_lost_replays(FlowContext& flow, const FlowSnapshot& snapshot,
                                    UncopiedReplays uncopied = UncopiedReplays::trusted);

}  // namespace twinlog::mirror
