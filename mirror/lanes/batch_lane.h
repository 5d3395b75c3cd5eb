#pragma once

#include <functional>
#include <memory>

#include "mirror/lanes/batch_link.h"
#include "mirror/lanes/lane_context.h"

namespace twinlog::mirror {

using FeedMaker = std::function<std::unique_ptr<Feed>(LaneContext&, BatchLinkOwner&)>;

// Fetches record batches, and leaves them unopened where it can.
std::unique_ptr<Feed> make_batch_feed(LaneContext& context, BatchLinkOwner& owner);

// The lane that produces its feed's batches through the wire client. It runs on the current loop.
// REQUIRES: the arguments outlive the lane, and the lane outlives the loop's tasks.
std::unique_ptr<Lane> make_batch_lane(LaneContext& context, LaneListener& listener,
                                      const FeedMaker& make_feed = make_batch_feed);

}  // namespace twinlog::mirror
