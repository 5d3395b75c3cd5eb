// DeleteRecords v0-v2. The new start is on disk, and known to the ISR, before the response.

#include "common/protocol/messages/delete_records.h"

#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"
#include "engine/metadata/topic.h"

namespace twinlog::engine {
namespace {
namespace delete_records_api {

using protocol::DeleteRecordsRequest;
using protocol::DeleteRecordsResponse;

constexpr Offset up_to_high_watermark{-1};

Task<ErrorCode> delete_before(Partition& partition, Offset offset, Instant deadline) {
  if (is_internal_topic(partition.spec().name.topic)) co_return ErrorCode::invalid_topic_exception;
  const CleanupPolicy policy = partition.spec().config.cleanup_policy;
  if (policy.compact && !policy.remove) co_return ErrorCode::policy_violation;
  if (offset == up_to_high_watermark) offset = partition.high_watermark();
  co_return co_await partition.delete_before(offset, deadline);
}

Task<DeleteRecordsResponse> handle(const DeleteRecordsRequest& request, const RequestContext& context) {
  check_request_limits(request.topics, &DeleteRecordsRequest::Topic::name,
                       &DeleteRecordsRequest::Topic::partitions);
  const Instant deadline = steady_now() + Duration{request.timeout_ms};
  DeleteRecordsResponse response;
  for (const auto& topic : request.topics) {
    const bool allowed = context.may_on_topic(AclOperation::remove, topic.name);
    response.topics.push_back({.name = topic.name});
    for (const auto& wanted : topic.partitions) {
      Target target = look_up(context, allowed, {topic.name, wanted.partition_index});
      if (target.partition) target.error = co_await delete_before(*target.partition, wanted.offset, deadline);
      const Offset start = target.error == ErrorCode::none ? target.partition->start_offset() : Offset{};
      response.topics.back().partitions.push_back({wanted.partition_index, start, target.error});
    }
  }
  co_return response;
}

}  // namespace delete_records_api
}  // namespace

Handler delete_records_handler() { return make_handler(&delete_records_api::handle); }

}  // namespace twinlog::engine
