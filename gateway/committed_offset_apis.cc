// The APIs of a group's committed offsets.

#include "common/protocol/messages/offset_commit.h"
#include "common/protocol/messages/offset_fetch.h"
#include "common/protocol/messages/txn_offset_commit.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using protocol::OffsetCommitRequest;
using protocol::OffsetFetchRequest;
using protocol::OffsetFetchResponse;
using protocol::TxnOffsetCommitRequest;

// For so long after a switch, a member of the site before may still commit what it has read.
constexpr Duration time_for_last_commits{60'000};

void translate_commits(const Era& era, auto& topics) {
  for (auto& topic : topics) {
    for (auto& partition : topic.partitions) {
      partition.committed_offset =
          era.offsets(topic.name, partition.partition_index).to_site(partition.committed_offset);
      partition.committed_leader_epoch = era.to_site(partition.committed_leader_epoch);
    }
  }
}

bool is_of_a_stranger(const OffsetCommitRequest::Response& response) {
  if (response.topics.empty() || response.topics.front().partitions.empty()) return false;
  const ErrorCode error = response.topics.front().partitions.front().error_code;
  return error == ErrorCode::unknown_member_id || error == ErrorCode::group_id_not_found ||
         error == ErrorCode::illegal_generation;
}

Task<OffsetCommitRequest::Response> commit_offsets(Relay& relay, OffsetCommitRequest& request) {
  translate_commits(relay.era(), request.topics);
  OffsetCommitRequest::Response response = co_await relay.call(request);
  if (!is_of_a_stranger(response)) co_return response;
  // The coordinator takes a commit without a member only while the group has none.
  if (steady_now() - relay.context.era_opened < time_for_last_commits) {
    const OffsetCommitRequest plain{.group_id = request.group_id, .topics = request.topics};
    response = co_await relay.call(plain);
  }
  for (auto& topic : response.topics) {
    for (auto& partition : topic.partitions) {
      if (partition.error_code == ErrorCode::group_id_not_found && relay.era().stored().number.value > 0)
        partition.error_code = ErrorCode::unknown_member_id;
    }
  }
  co_return response;
}

Task<TxnOffsetCommitRequest::Response> commit_in_transaction(Relay& relay, TxnOffsetCommitRequest& request) {
  if (!is_stale(relay, {request.producer_id, request.producer_epoch})) {
    translate_commits(relay.era(), request.topics);
    request.producer_id = relay.era().to_site(request.producer_id);
    co_return co_await relay.call(request);
  }
  // Every client aborts after this error, and Kafka Streams takes it for a rebalance.
  TxnOffsetCommitRequest::Response response;
  for (const auto& topic : request.topics) {
    response.topics.push_back({topic.name});
    for (const auto& partition : topic.partitions)
      response.topics.back().partitions.push_back({partition.partition_index, ErrorCode::illegal_generation});
  }
  co_return response;
}

void translate_committed(const Era& era, std::vector<OffsetFetchResponse::Topic>& topics) {
  for (OffsetFetchResponse::Topic& topic : topics) {
    for (OffsetFetchResponse::Partition& partition : topic.partitions) {
      partition.committed_offset =
          era.offsets(topic.name, partition.partition_index).to_client(partition.committed_offset);
      partition.committed_leader_epoch = era.to_client(partition.committed_leader_epoch);
    }
  }
}

Task<OffsetFetchResponse> fetch_offsets(Relay& relay, OffsetFetchRequest& request) {
  OffsetFetchResponse response = co_await relay.call(request);
  translate_committed(relay.era(), response.topics);
  for (OffsetFetchResponse::Group& group : response.groups) translate_committed(relay.era(), group.topics);
  co_return response;
}

}  // namespace

std::vector<Route> committed_offset_routes() {
  constexpr protocol::Version last_in_fixed_epoch = 4;
  return {route_of(commit_offsets), route_of(commit_in_transaction).until(last_in_fixed_epoch),
          route_of(fetch_offsets)};
}

}  // namespace twinlog::gateway
