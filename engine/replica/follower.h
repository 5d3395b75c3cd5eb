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

}  // namespace twinlog::engine
