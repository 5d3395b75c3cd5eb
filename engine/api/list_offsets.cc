// ListOffsets v1-v10. Nothing is tiered, so the earliest local offset is the earliest.

#include "common/protocol/messages/list_offsets.h"

#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"

namespace twinlog::engine {
namespace {
namespace list_offsets_api {

using protocol::ListOffsetsRequest;
using protocol::ListOffsetsResponse;

bool understood(Timestamp time, protocol::Version version) {
  return time >= protocol::earliest_timestamp || (time == protocol::max_timestamp && version >= 7) ||
         (time == protocol::earliest_local_timestamp && version >= 8) ||
         (time == protocol::latest_tiered_timestamp && version >= 9);
}

FoundOffset find(Partition& partition, Timestamp time, protocol::IsolationLevel isolation) {
  const bool of_start = time == protocol::earliest_timestamp || time == protocol::earliest_local_timestamp;
  // The end must never seem to go back.
  if (!of_start && !partition.knows_watermark()) return {ErrorCode::offset_not_available};
  if (time == protocol::latest_timestamp) {
    return {.place = {.offset = partition.readable_end(isolation), .leader_epoch = partition.leader_epoch()}};
  }
  if (of_start) {
    const Offset start = partition.start_offset();
    return {.place = {.offset = start, .leader_epoch = partition.epoch_at(start)}};
  }
  if (time == protocol::latest_tiered_timestamp) return {};
  return partition.find_offset(time == protocol::max_timestamp ? std::nullopt : std::optional{time},
                               isolation);
}

ListOffsetsResponse handle(const ListOffsetsRequest& request, const RequestContext& context) {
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
        found = find(*target.partition, wanted.timestamp, request.isolation_level);
      }
      if (found.error == ErrorCode::offset_not_available && context.version < 5)
        found.error = ErrorCode::leader_not_available;
      response.topics.back().partitions.push_back({wanted.partition_index, found.error, found.place.timestamp,
                                                   found.place.offset, found.place.leader_epoch});
    }
  }
  return response;
}

}  // namespace list_offsets_api
}  // namespace

Handler list_offsets_handler() { return make_handler(&list_offsets_api::handle); }

}  // namespace twinlog::engine
