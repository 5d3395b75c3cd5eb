#pragma once

#include <memory>

#include "common/client/cluster.h"
#include "mirror/config/settings.h"
#include "mirror/lanes/lane.h"

namespace twinlog::mirror {

// The lane that forwards record batches without unpacking them. It runs on the current loop.
// REQUIRES: the arguments outlive the lane, and the lane outlives the loop's tasks.
std::unique_ptr<Lane> make_batch_lane(const FlowSettings& flow, client::Cluster& source,
                                      client::Cluster& target, std::size_t memory_budget,
                                      LaneListener& listener);

}  // namespace twinlog::mirror
