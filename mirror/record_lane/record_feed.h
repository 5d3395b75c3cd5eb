#pragma once

#include "mirror/lanes/batch_lane.h"

namespace twinlog::mirror {

// A feed that reads record by record through librdkafka, and encodes batches afresh.
std::unique_ptr<Feed> make_record_feed(LaneContext& context, BatchLinkOwner& owner);

}  // namespace twinlog::mirror
