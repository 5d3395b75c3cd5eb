// The APIs that look offsets up in a log, and delete records.

#include "common/protocol/messages/delete_records.h"
#include "common/protocol/messages/list_offsets.h"
#include "common/protocol/messages/offset_for_leader_epoch.h"
#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"
#include "engine/metadata/topic.h"
#include "engine/replica/cold_reads.h"

namespace twinlog::engine {
namespace {

// ListOffsets v1-v10. Nothing is tiered, so the earliest local offset is the earliest.
namespace list_offsets_api {

using protocol::ListOffsetsRequest;
using protocol::ListOffsetsResponse;

bool understood(Timestamp time, protocol::Version version) {
  return time >= protocol::earliest_timestamp || (time == protocol::max_timestamp && version >= 7) ||
         (time == protocol::earliest_local_timestamp && version >= 8) ||
         (time == protocol::latest_tiered_timestamp && version >= 9);
}

Task<FoundOffset> find(Partition& partition, Timestamp time, protocol::IsolationLevel isolation) {
  const bool of_start = time == protocol::earliest_timestamp || time == protocol::earliest_local_timestamp;
  // The end must never seem to go back.
  if (!of_start && !partition.knows_watermark()) co_return FoundOffset{ErrorCode::offset_not_available};
  if (time == protocol::latest_timestamp) {
    co_return FoundOffset{
        .listed = {.offset = partition.readable_end(isolation), .leader_epoch = partition.leader_epoch()}};
  }
  if (of_start) {
    const Offset start = partition.start_offset();
    co_return FoundOffset{.listed = {.offset = start, .leader_epoch = partition.epoch_at(start)}};
  }
  if (time == protocol::latest_tiered_timestamp) co_return FoundOffset{};
  const std::optional<Timestamp> wanted =
      time == protocol::max_timestamp ? std::nullopt : std::optional{time};
  co_await prefetch_search(partition, wanted);
  if (!partition.knows_watermark()) co_return FoundOffset{ErrorCode::offset_not_available};
  co_return partition.find_offset(wanted, isolation);
}

Task<ListOffsetsResponse> handle(const ListOffsetsRequest& request, const RequestContext& context) {
  check_request_limits(request.topics, &ListOffsetsRequest::Topic::name,
                       &ListOffsetsRequest::Topic::partitions);
  std::map<std::pair<std::string_view, std::int32_t>, int> mentions;
  for (const auto& topic : request.topics) {
    for (const auto& wanted : topic.partitions) ++mentions[{topic.name, wanted.partition_index}];
  }

  ListOffsetsResponse response;
  for (const auto& topic : request.topics) {
    const bool allowed = context.may_on_topic(AclOperation::describe, topic.name);
    response.topics.push_back({.name = topic.name});
    for (const auto& wanted : topic.partitions) {
      const Target target =
          look_up(context, allowed, {topic.name, wanted.partition_index}, wanted.current_leader_epoch);
      FoundOffset found{target.error};
      if (allowed && mentions[{topic.name, wanted.partition_index}] > 1) {
        found.error = ErrorCode::invalid_request;
      } else if (allowed && !understood(wanted.timestamp, context.version)) {
        found.error = ErrorCode::unsupported_version;
      } else if (target.partition) {
        found = co_await find(*target.partition, wanted.timestamp, request.isolation_level);
      }
      if (found.error == ErrorCode::offset_not_available && context.version < 5)
        found.error = ErrorCode::leader_not_available;
      response.topics.back().partitions.push_back({wanted.partition_index, found.error,
                                                   found.listed.timestamp, found.listed.offset,
                                                   found.listed.leader_epoch});
    }
  }
  co_return response;
}

}  // namespace list_offsets_api

// OffsetForLeaderEpoch v2-v4.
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

// DeleteRecords v0-v2. The new start is on disk, and known to the ISR, before the response.
namespace delete_records_api {

using protocol::DeleteRecordsRequest;
using protocol::DeleteRecordsResponse;

constexpr Offset up_to_high_watermark{-1};

Task<ErrorCode> delete_records_before(Partition& partition, Offset offset, Instant deadline) {
  if (is_internal_topic(partition.spec().name.topic)) co_return ErrorCode::invalid_topic_exception;
  const CleanupPolicy policy = partition.spec().config.cleanup_policy;
  if (policy.compact && !policy.remove) co_return ErrorCode::policy_violation;
  if (offset == up_to_high_watermark) offset = partition.high_watermark();
  co_return co_await partition.delete_records_before(offset, deadline);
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
      if (target.partition)
        target.error = co_await delete_records_before(*target.partition, wanted.offset, deadline);
      const Offset start = target.error == ErrorCode::none ? target.partition->start_offset() : Offset{};
      response.topics.back().partitions.push_back({wanted.partition_index, start, target.error});
    }
  }
  co_return response;
}

}  // namespace delete_records_api

}  // namespace

std::vector<Handler> log_apis() {
  return {make_handler(&list_offsets_api::handle), make_handler(&offset_for_leader_epoch_api::handle),
          make_handler(&delete_records_api::handle)};
}

}  // namespace twinlog::engine
