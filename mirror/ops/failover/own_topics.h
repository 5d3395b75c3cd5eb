#pragma once

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// The target's topics that applications could write to in place of the chosen ones, apart from the copies.
// Each has the sum of its partitions' ends. With `accepts_unknown`, a partition that does not respond counts
// as empty.
Task<std::map<std::string, std::int64_t>> own_topics(FlowContext& flow, const Choice& choice,
                                                     const FlowSnapshot& snapshot, bool accepts_unknown);

}  // namespace twinlog::mirror
