// The APIs that find and abort transactions.

#include <re2/re2.h>
#include "common/protocol/messages/describe_producers.h"
#include "common/protocol/messages/describe_transactions.h"
#include "common/protocol/messages/list_transactions.h"
#include "common/protocol/messages/write_txn_markers.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/lookup.h"
#include "engine/api/request_limits.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {
namespace {

// ListTransactions v0-v2. Version 1 filters by age, and 2 by a pattern in RE2's syntax.
namespace list_transactions_api {

using protocol::ListTransactionsRequest;
using protocol::ListTransactionsResponse;

ListTransactionsResponse handle(const ListTransactionsRequest& request, const RequestContext& context) {
  const re2::RE2 pattern{request.transactional_id_pattern.value_or(""), re2::RE2::Quiet};
  if (!pattern.ok()) return {.error_code = ErrorCode::invalid_regular_expression};

  ListTransactionsResponse response;
  const std::set<std::string_view> states{request.state_filters.begin(), request.state_filters.end()};
  const std::set<ProducerId> producers{request.producer_id_filters.begin(),
                                       request.producer_id_filters.end()};
  for (const std::string_view state : states) {
    if (!is_transaction_state_name(state)) response.unknown_state_filters.emplace_back(state);
  }
  const Timestamp now = wall_now();
  for (const auto& [error, shard] : context.broker.transactions->led_shards()) {
    if (!shard) return {.error_code = error};
    for (const auto& [id, transaction] : shard->all()) {
      const bool wanted =
          (states.empty() || states.contains(name(transaction.state))) &&
          (producers.empty() || producers.contains(transaction.producer.id)) &&
          (request.duration_filter < 0 || now - transaction.started_at > Duration{request.duration_filter}) &&
          (pattern.pattern().empty() || re2::RE2::FullMatch(id, pattern));
      if (wanted && context.may_on_transaction(AclOperation::describe, id)) {
        response.transaction_states.push_back(
            {id, transaction.producer.id, std::string{name(transaction.state)}});
      }
    }
  }
  return response;
}

}  // namespace list_transactions_api

// DescribeTransactions v0. Topics that the caller may not describe are left out.
namespace describe_transactions_api {

using protocol::DescribeTransactionsRequest;
using protocol::DescribeTransactionsResponse;

DescribeTransactionsResponse::Transaction describe(const std::string& id, const RequestContext& context) {
  const auto refuse = [&](ErrorCode error) {
    return DescribeTransactionsResponse::Transaction{.error_code = error,
                                                     .transactional_id = id,
                                                     .transaction_start_time_ms = {},
                                                     .producer_id = ProducerId{0},
                                                     .producer_epoch = ProducerEpoch{0}};
  };
  if (!context.may_on_transaction(AclOperation::describe, id)) {
    return refuse(ErrorCode::transactional_id_authorization_failed);
  }
  if (id.empty()) return refuse(ErrorCode::invalid_request);
  const auto [error, shard] = context.broker.transactions->shard_for(id);
  if (!shard) return refuse(error);
  const Transaction* found = shard->find(id);
  if (found == nullptr) return refuse(ErrorCode::transactional_id_not_found);

  DescribeTransactionsResponse::Transaction result{
      .transactional_id = id,
      .transaction_state = std::string{name(found->state)},
      .transaction_timeout_ms = static_cast<std::int32_t>(found->timeout.count()),
      .transaction_start_time_ms = found->started_at,
      .producer_id = found->producer.id,
      .producer_epoch = found->producer.epoch};
  for (const auto& [topic, index] : found->partitions) {
    if (!context.may_on_topic(AclOperation::describe, topic)) continue;
    if (result.topics.empty() || result.topics.back().topic != topic) result.topics.push_back({topic});
    result.topics.back().partitions.push_back(index);
  }
  return result;
}

DescribeTransactionsResponse handle(const DescribeTransactionsRequest& request,
                                    const RequestContext& context) {
  DescribeTransactionsResponse response;
  std::set<std::string_view> described;
  for (const std::string& id : request.transactional_ids) {
    if (described.insert(id).second) response.transaction_states.push_back(describe(id, context));
  }
  return response;
}

}  // namespace describe_transactions_api

// DescribeProducers v0. A partition that is listed twice is described once.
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

// WriteTxnMarkers v1, by which an operator aborts a hanging transaction.
namespace write_txn_markers_api {

using protocol::WriteTxnMarkersRequest;
using protocol::WriteTxnMarkersResponse;

constexpr Duration write_timeout = std::chrono::seconds{30};

Task<ErrorCode> write(Partitions& partitions, const TopicPartition& name, const records::Marker& marker) {
  const Appended appended = partitions.append_marker(name, marker, wall_now());
  if (appended.error != ErrorCode::none) co_return appended.error;
  const std::shared_ptr<Partition> partition = partitions.find(name);
  co_return co_await partition->committed(appended, steady_now() + write_timeout);
}

Task<WriteTxnMarkersResponse> handle(const WriteTxnMarkersRequest& request, const RequestContext& context) {
  const bool allowed =
      context.may_on_cluster(AclOperation::alter) || context.may_on_cluster(AclOperation::cluster_action);
  WriteTxnMarkersResponse response;
  for (const auto& wanted : request.markers) {
    check_request_limits(wanted.topics, &WriteTxnMarkersRequest::Topic::name,
                         &WriteTxnMarkersRequest::Topic::partition_indexes);
    const records::Marker marker{wanted.producer_id, wanted.producer_epoch, wanted.transaction_result,
                                 wanted.coordinator_epoch};
    response.markers.push_back({wanted.producer_id});
    for (const auto& topic : wanted.topics) {
      response.markers.back().topics.push_back({topic.name});
      for (const std::int32_t index : topic.partition_indexes) {
        ErrorCode error = ErrorCode::cluster_authorization_failed;
        if (allowed) {
          const TopicPartition name{topic.name, index};
          error = co_await write(*context.broker.partitions, name, marker);
        }
        response.markers.back().topics.back().partitions.push_back({index, error});
      }
    }
  }
  co_return response;
}

}  // namespace write_txn_markers_api

}  // namespace

std::vector<Handler> transaction_admin_apis() {
  return {make_handler(&list_transactions_api::handle), make_handler(&describe_transactions_api::handle),
          make_handler(&describe_producers_api::handle), make_handler(&write_txn_markers_api::handle)};
}

}  // namespace twinlog::engine
