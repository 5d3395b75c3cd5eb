#include "engine/api/lookup.h"

#include "engine/api/broker.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

Target look_up(const RequestContext& context, bool allowed, const TopicPartition& name,
               LeaderEpoch current_leader_epoch) {
  if (!allowed) return {ErrorCode::topic_authorization_failed};
  std::shared_ptr<Partition> partition = context.broker.partitions->find(name);
  if (!partition) {
    const bool exists = context.metadata.image().find_partition(name) != nullptr;
    return {exists ? ErrorCode::not_leader_or_follower : ErrorCode::unknown_topic_or_partition};
  }
  const ErrorCode status = partition->status(current_leader_epoch);
  return {status, status == ErrorCode::none ? std::move(partition) : nullptr};
}

}  // namespace twinlog::engine
