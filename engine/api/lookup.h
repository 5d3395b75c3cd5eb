#pragma once

#include <memory>

#include "engine/api/request_context.h"
#include "engine/replica/partition.h"

namespace twinlog::engine {

// A partition that a request names, or why it cannot be served.
struct Target {
  ErrorCode error = ErrorCode::none;
  std::shared_ptr<Partition> partition;  // Null with an error.
};

// `allowed` says whether the caller is authorized for the topic.
Target look_up(const RequestContext& context, bool allowed, const TopicPartition& name,
               LeaderEpoch current_leader_epoch = {});

}  // namespace twinlog::engine
