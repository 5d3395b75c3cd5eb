#pragma once

#include <memory>

#include "mirror/pipeline/pipeline.h"
#include "mirror/pipeline/pipeline_context.h"

namespace twinlog::mirror {

// The lane that fetches record batches and produces them, unopened where it can. It runs on the current loop.
// REQUIRES: the arguments outlive the lane, and the lane outlives the loop's tasks.
std::unique_ptr<Lane> make_batch_lane(LaneContext& context, LaneListener& listener);

}  // namespace twinlog::mirror
