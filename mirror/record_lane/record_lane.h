#pragma once

#include <memory>

#include "mirror/config/settings.h"
#include "mirror/lanes/lane.h"

namespace twinlog::mirror {

// A lane that copies record by record through librdkafka. It contacts no site until a link is started.
// REQUIRES: called on the flow's loop; destroyed after that loop's tasks are abandoned, and before the loop.
std::unique_ptr<Lane> make_record_lane(const FlowSettings& flow, std::size_t memory_budget,
                                       LaneListener& listener);

}  // namespace twinlog::mirror
