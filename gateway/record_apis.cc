// The APIs of a partition's log.

#include "common/client/partition_io.h"
#include "common/protocol/messages/delete_records.h"
#include "common/protocol/messages/list_offsets.h"
#include "common/protocol/messages/offset_for_leader_epoch.h"
#include "common/protocol/messages/produce.h"
#include "gateway/fetched_records.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using protocol::DeleteRecordsRequest;
using protocol::FetchRequest;
using protocol::FetchResponse;
using protocol::ListOffsetsRequest;
using protocol::OffsetForLeaderEpochRequest;
using protocol::ProduceRequest;
using protocol::ProduceResponse;

// A response is held whole. Its first batch comes whatever its size.
constexpr std::int32_t most_fetched_bytes = 4 << 20;
// So that members from before a switch learn that they have lost their partitions before they read on.
constexpr Duration first_fetch_delay{500};

// Gives the batches the site's producer id. Returns false if their transaction is of an earlier era.
bool stamp_producer(Relay& relay, const ProduceRequest::Topic& topic) {
  for (const ProduceRequest::Partition& partition : topic.partition_data) {
    records::BatchSplitter splitter{partition.records.bytes};
    while (std::optional<records::Batch> batch = splitter.next()) {
      records::BatchHeader header = batch->header();
      if (header.transactional && is_stale(relay, {header.producer.id, header.producer.epoch})) return false;
      header.producer.id = relay.era().to_site(header.producer.id);
      // Only a mirror may pass an engine's fence.
      header.leader_epoch = std::max(header.leader_epoch, LeaderEpoch{});
      if (header.producer != batch->header().producer || header.leader_epoch != batch->header().leader_epoch)
        batch->rewrite_header(header);
    }
  }
  return true;
}

ProduceResponse::Topic refusal_of(const ProduceRequest::Topic& topic, ErrorCode error,
                                  const std::string& message) {
  // For any start but this one, Java's producer takes UNKNOWN_PRODUCER_ID for retention's work, and retries.
  constexpr Offset no_log_start{-2};
  ProduceResponse::Topic refusal{topic.name};
  for (const ProduceRequest::Partition& partition : topic.partition_data) {
    refusal.partition_responses.push_back({.index = partition.index,
                                           .error_code = error,
                                           .log_start_offset = no_log_start,
                                           .error_message = message});
  }
  return refusal;
}

// A gateway that has missed a switch meets its fence. The client must try again until the gateway knows.
void hide_fence(const Relay& relay, ProduceResponse::Partition& partition) {
  const bool could_be_fence = partition.error_code == ErrorCode::policy_violation ||
                              partition.error_code == ErrorCode::topic_authorization_failed;
  if (!could_be_fence || steady_now() < relay.context.unfenced_until) return;
  partition.error_message =
      fmt::format("{}, which may come from a switch of sites.", name(partition.error_code));
  partition.error_code = ErrorCode::not_enough_replicas;
}

Task<std::optional<ProduceResponse>> produce(Relay& relay, ProduceRequest& request) {
  std::vector<ProduceResponse::Topic> refused;
  std::erase_if(request.topic_data, [&](const ProduceRequest::Topic& topic) {
    const std::size_t before = refused.size();
    if (relay.lacks(topic.name)) {
      refused.push_back(
          refusal_of(topic, ErrorCode::policy_violation,
                     relay.context.settings.flow + " is failed over, and does not copy this topic."));
    } else if (!stamp_producer(relay, topic)) {
      refused.push_back(
          refusal_of(topic, ErrorCode::unknown_producer_id, "A switch of sites has ended the transaction."));
    }
    return refused.size() > before;
  });
  if (request.acks == 0) {
    co_await relay.forward(protocol::encode_request(request, relay.header()), false);
    if (!refused.empty())
      throw Error("it writes with acks=0 to {:.249}, which the flow does not copy", refused.front().name);
    co_return std::nullopt;
  }
  ProduceResponse response;
  if (!request.topic_data.empty()) response = co_await relay.call(request);
  for (ProduceResponse::Topic& topic : response.responses) {
    for (ProduceResponse::Partition& partition : topic.partition_responses) {
      const ClientOffsets& offsets = relay.era().offsets(topic.name, partition.index);
      partition.base_offset = offsets.to_client(partition.base_offset);
      partition.log_start_offset = offsets.to_client(partition.log_start_offset);
      hide_fence(relay, partition);
      if (partition.error_code == ErrorCode::none) relay.context.copied.note_use(topic.name, steady_now());
    }
  }
  std::ranges::move(refused, std::back_inserter(response.responses));
  co_return response;
}

void translate_fetch(Relay& relay, FetchRequest& request) {
  constexpr std::size_t most_remembered = 100'000;
  const Era& era = relay.era();
  request.max_bytes = std::min(request.max_bytes, std::max(most_fetched_bytes, request.min_bytes));
  if (request.session_epoch <= 0 || relay.fetch_offsets.size() > most_remembered) relay.fetch_offsets.clear();
  for (FetchRequest::Topic& topic : request.topics) {
    for (FetchRequest::Partition& partition : topic.partitions) {
      const ClientOffsets& offsets = era.offsets(topic.topic, partition.partition);
      if (partition.fetch_offset < offsets.base()) {
        relay.fetch_offsets[{topic.topic, partition.partition}] = partition.fetch_offset;
      } else if (!relay.fetch_offsets.empty()) {
        relay.fetch_offsets.erase({topic.topic, partition.partition});
      }
      partition.fetch_offset = offsets.to_site(partition.fetch_offset);
      partition.current_leader_epoch = era.to_site(partition.current_leader_epoch);
      partition.last_fetched_epoch = era.to_site(partition.last_fetched_epoch);
    }
  }
}

Task<FetchResponse> fetch(Relay& relay, FetchRequest& request) {
  if (relay.is_held(HoldStage::readers)) co_await relay.wait_while(HoldStage::readers);
  const auto delay = std::chrono::ceil<Duration>(relay.context.era_opened + first_fetch_delay - steady_now());
  if (delay > Duration{0}) co_await io::sleep_for(delay);
  translate_fetch(relay, request);
  FetchResponse response = co_await relay.call(request);
  for (FetchResponse::Topic& topic : response.responses) {
    for (FetchResponse::Partition& partition : topic.partitions) {
      const std::int32_t index = partition.partition_index;
      if (relay.lacks(topic.topic))
        partition = {.partition_index = index, .error_code = ErrorCode::unknown_topic_or_partition};
      if (partition.error_code == ErrorCode::none) relay.context.copied.note_use(topic.topic, steady_now());
      const Offset* asked =
          relay.fetch_offsets.empty() ? nullptr : mirror::find_in(relay.fetch_offsets, {topic.topic, index});
      translate_fetched(partition, relay.era().offsets(topic.topic, index), relay.era(),
                        asked != nullptr ? *asked : Offset{});
    }
  }
  co_return response;
}

Task<ListOffsetsRequest::Response> list_offsets(Relay& relay, ListOffsetsRequest& request) {
  const Era& era = relay.era();
  for (auto& topic : request.topics) {
    for (auto& partition : topic.partitions)
      partition.current_leader_epoch = era.to_site(partition.current_leader_epoch);
  }
  ListOffsetsRequest::Response response = co_await relay.call(request);
  for (auto& topic : response.topics) {
    for (auto& partition : topic.partitions) {
      partition.offset = era.offsets(topic.name, partition.partition_index).to_client(partition.offset);
      partition.leader_epoch = era.to_client(partition.leader_epoch);
    }
  }
  co_return response;
}

// An epoch of an earlier era ended at the latest where this era begins.
Task<OffsetForLeaderEpochRequest::Response> find_epoch_ends(Relay& relay,
                                                            OffsetForLeaderEpochRequest& request) {
  const Era& era = relay.era();
  std::map<TopicPartition, LeaderEpoch> earlier;
  for (auto& topic : request.topics) {
    for (auto& partition : topic.partitions) {
      const LeaderEpoch asked = std::exchange(partition.leader_epoch, era.to_site(partition.leader_epoch));
      if (asked.known() && !partition.leader_epoch.known())
        earlier[{topic.topic, partition.partition}] = asked;
      partition.current_leader_epoch = era.to_site(partition.current_leader_epoch);
    }
  }
  OffsetForLeaderEpochRequest::Response response = co_await relay.call(request);
  for (auto& topic : response.topics) {
    for (auto& partition : topic.partitions) {
      const ClientOffsets& offsets = era.offsets(topic.topic, partition.partition);
      const LeaderEpoch* asked = mirror::find_in(earlier, {topic.topic, partition.partition});
      partition.leader_epoch = asked != nullptr ? *asked : era.to_client(partition.leader_epoch);
      partition.end_offset = asked != nullptr ? offsets.base() : offsets.to_client(partition.end_offset);
    }
  }
  co_return response;
}

Task<DeleteRecordsRequest::Response> delete_records(Relay& relay, DeleteRecordsRequest& request) {
  const Era& era = relay.era();
  for (auto& topic : request.topics) {
    if (relay.lacks(topic.name))
      throw Error("it deletes records of {:.249}, which the flow does not copy", topic.name);
    for (auto& partition : topic.partitions)
      partition.offset = era.offsets(topic.name, partition.partition_index).to_site(partition.offset);
  }
  DeleteRecordsRequest::Response response = co_await relay.call(request);
  for (auto& topic : response.topics) {
    for (auto& partition : topic.partitions)
      partition.low_watermark =
          era.offsets(topic.name, partition.partition_index).to_client(partition.low_watermark);
  }
  co_return response;
}

}  // namespace

std::vector<Route> record_routes() {
  return {route_of(produce).until(client::last_produce_in_fixed_epoch),
          route_of(fetch, Route::Kind::long_poll).until(client::last_fetch_by_name), route_of(list_offsets),
          route_of(find_epoch_ends), route_of(delete_records)};
}

}  // namespace twinlog::gateway
