// DescribeProducers v0. A partition that is listed twice is described once.

#include "common/protocol/messages/describe_producers.h"

#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"

namespace twinlog::engine {
namespace {
namespace describe_producers_api {

using protocol::DescribeProducersRequest;
using protocol::DescribeProducersResponse;

DescribeProducersResponse handle(const DescribeProducersRequest& request, const RequestContext& context) {
  check_request_limits(request.topics, &DescribeProducersRequest::Topic::name,
                       &DescribeProducersRequest::Topic::partition_indexes);
  DescribeProducersResponse response;
  std::set<const Partition*> described;
  for (const auto& topic : request.topics) {
    const bool allowed = context.may_on_topic(AclOperation::read, topic.name);
    response.topics.push_back({.name = topic.name});
    for (const std::int32_t index : topic.partition_indexes) {
      const Target target = look_up(context, allowed, {topic.name, index});
      if (target.partition && !described.insert(target.partition.get()).second) continue;
      response.topics.back().partitions.push_back({index, target.error});
      if (!target.partition) continue;
      for (const auto& [id, producer] : target.partition->producers().all()) {
        response.topics.back().partitions.back().active_producers.push_back(
            {id, producer.epoch.value, producer.last_sequence(), producer.last_timestamp,
             producer.coordinator_epoch, producer.transaction_start});
      }
    }
  }
  return response;
}

}  // namespace describe_producers_api
}  // namespace

Handler describe_producers_handler() { return make_handler(&describe_producers_api::handle); }

}  // namespace twinlog::engine
