#pragma once

#include "engine/replica/replica.h"

namespace twinlog::engine {

// A leader's response to a follower.
struct ReplicaFetchResult {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Offset start;
  Offset high_watermark;
  EpochEnd divergence;  // Known if the follower holds records that the leader does not.
  Bytes batches;
};

// The follower's role: applies the response to a fetch from log_end() in that epoch, unless it is stale.
Task<protocol::ErrorCode> apply_replica_fetch(Replica& replica, LeaderEpoch epoch, LogEnd asked,
                                              ReplicaFetchResult result);

// Whether a consumer that has read up to `reader` may go on from this follower. Whatever is in doubt, such as
// an offset out of range, is for the leader to judge.
bool serves_consumer(const Replica& replica, LogEnd reader);

}  // namespace twinlog::engine
