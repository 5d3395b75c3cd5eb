#pragma once

#include <memory>

#include "mirror/lanes/lane_context.h"

namespace twinlog::mirror {

// A lane that copies record by record through librdkafka. It contacts no site until a link is started.
// Under exactly-once librdkafka only reads, since the state topic must be written in the same transaction.
// REQUIRES: called on the flow's loop; destroyed after that loop's tasks are abandoned, and before the loop.
std::unique_ptr<Lane> make_record_lane(LaneContext& context, LaneListener& listener);

}  // namespace twinlog::mirror
