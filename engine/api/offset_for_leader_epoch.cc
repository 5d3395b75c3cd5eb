// OffsetForLeaderEpoch v2-v4.

#include "common/protocol/messages/offset_for_leader_epoch.h"

#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"

namespace twinlog::engine {
namespace {
namespace offset_for_leader_epoch_api {

using protocol::OffsetForLeaderEpochRequest;
using protocol::OffsetForLeaderEpochResponse;

OffsetForLeaderEpochResponse handle(const OffsetForLeaderEpochRequest& request,
                                    const RequestContext& context) {
  check_request_limits(request.topics, &OffsetForLeaderEpochRequest::Topic::topic,
                       &OffsetForLeaderEpochRequest::Topic::partitions);
  const bool is_broker = context.may_on_cluster(AclOperation::cluster_action);
  OffsetForLeaderEpochResponse response;
  for (const auto& topic : request.topics) {
    const bool allowed = is_broker || context.may_on_topic(AclOperation::describe, topic.topic);
    response.topics.push_back({.topic = topic.topic});
    for (const auto& wanted : topic.partitions) {
      const Target target =
          look_up(context, allowed, {topic.topic, wanted.partition}, wanted.current_leader_epoch);
      const EpochEnd end =
          target.partition ? target.partition->end_of_epoch(wanted.leader_epoch) : EpochEnd{};
      response.topics.back().partitions.push_back(
          {target.error, wanted.partition, end.epoch, end.end_offset});
    }
  }
  return response;
}

}  // namespace offset_for_leader_epoch_api
}  // namespace

Handler offset_for_leader_epoch_handler() { return make_handler(&offset_for_leader_epoch_api::handle); }

}  // namespace twinlog::engine
