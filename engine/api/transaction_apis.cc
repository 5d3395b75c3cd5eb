// The APIs of transactional and idempotent producers.

#include "common/protocol/messages/add_offsets_to_txn.h"
#include "common/protocol/messages/add_partitions_to_txn.h"
#include "common/protocol/messages/end_txn.h"
#include "common/protocol/messages/init_producer_id.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/request_limits.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {
namespace {

// Clients from before PRODUCER_FENCED know fencing as INVALID_PRODUCER_EPOCH.
ErrorCode for_request_version(ErrorCode error, const RequestContext& context,
                              protocol::Version fenced_since) {
  return error == ErrorCode::producer_fenced && context.version < fenced_since
             ? ErrorCode::invalid_producer_epoch
             : error;
}

// InitProducerId v0-v5. Unlike Kafka, it aborts what the id's last owner left open and responds at once,
// rather than with CONCURRENT_TRANSACTIONS first.
namespace init_producer_id_api {

using protocol::InitProducerIdRequest;
using protocol::InitProducerIdResponse;

constexpr protocol::Version fenced_since = 4;

bool allowed(const InitProducerIdRequest& request, const RequestContext& context) {
  if (request.transactional_id)
    return context.may_on_transaction(AclOperation::write, *request.transactional_id);
  return context.may_on_cluster(AclOperation::idempotent_write) ||
         context.may_on_some_topic(AclOperation::write);
}

Task<InitProducerIdResponse> handle(const InitProducerIdRequest& request, const RequestContext& context) {
  InitProducerIdResponse response;
  if (!allowed(request, context)) {
    response.error_code = request.transactional_id ? ErrorCode::transactional_id_authorization_failed
                                                   : ErrorCode::cluster_authorization_failed;
  } else if (request.producer_id.known() != request.producer_epoch.known()) {
    response.error_code = ErrorCode::invalid_request;
  } else if (request.transactional_id) {
    const Producer held{request.producer_id, request.producer_epoch};
    const auto result = co_await context.broker.transactions->initialize(
        *request.transactional_id, held, Duration{request.transaction_timeout_ms});
    response.error_code = for_request_version(result.error, context, fenced_since);
    response.producer_id = result.producer.id;
    response.producer_epoch = result.producer.epoch;
  } else {
    response.producer_id = co_await context.metadata.next_producer_id();
    if (response.producer_id.known()) {
      response.producer_epoch = ProducerEpoch{0};
    } else {
      response.error_code = ErrorCode::coordinator_load_in_progress;
    }
  }
  co_return response;
}

}  // namespace init_producer_id_api

// AddPartitionsToTxn v0-v3; later versions pass only between brokers. It adds all partitions or none.
namespace add_partitions_to_txn_api {

using protocol::AddPartitionsToTxnRequest;
using protocol::AddPartitionsToTxnResponse;

constexpr protocol::Version fenced_since = 2;

ErrorCode check(const RequestContext& context, const std::string& name, std::int32_t index) {
  if (!context.may_on_topic(AclOperation::write, name)) return ErrorCode::topic_authorization_failed;
  const Topic* topic = context.metadata.image().find_topic(name);
  return topic != nullptr && topic->has_partition(index) ? ErrorCode::none
                                                         : ErrorCode::unknown_topic_or_partition;
}

Task<AddPartitionsToTxnResponse> handle(const AddPartitionsToTxnRequest& request,
                                        const RequestContext& context) {
  check_request_limits(request.v3_and_below_topics, &AddPartitionsToTxnRequest::Topic::name,
                       &AddPartitionsToTxnRequest::Topic::partitions);
  const std::string& id = request.v3_and_below_transactional_id;
  const bool allowed = context.may_on_transaction(AclOperation::write, id);
  ErrorCode error = allowed ? ErrorCode::none : ErrorCode::transactional_id_authorization_failed;

  AddPartitionsToTxnResponse response;
  auto& results = response.results_by_topic_v3_and_below;
  std::set<TopicPartition> names;
  for (const auto& topic : request.v3_and_below_topics) {
    results.push_back({topic.name});
    for (const std::int32_t index : topic.partitions) {
      const ErrorCode refusal = allowed ? check(context, topic.name, index) : ErrorCode::none;
      results.back().results_by_partition.push_back({index, refusal});
      if (refusal != ErrorCode::none) error = ErrorCode::operation_not_attempted;
      if (error == ErrorCode::none) names.insert({topic.name, index});
    }
  }
  if (error == ErrorCode::none) {
    const Producer producer{request.v3_and_below_producer_id, request.v3_and_below_producer_epoch};
    const std::vector<TopicPartition> wanted{names.begin(), names.end()};
    const auto result = co_await context.broker.transactions->add(id, producer, wanted);
    error = for_request_version(result.error, context, fenced_since);
  }
  for (auto& topic : results) {
    for (auto& result : topic.results_by_partition) {
      if (result.partition_error_code == ErrorCode::none) result.partition_error_code = error;
    }
  }
  co_return response;
}

}  // namespace add_partitions_to_txn_api

// AddOffsetsToTxn v0-v4: adds the group's partition of __consumer_offsets to the transaction.
namespace add_offsets_to_txn_api {

using protocol::AddOffsetsToTxnRequest;
using protocol::AddOffsetsToTxnResponse;

constexpr protocol::Version fenced_since = 2;

Task<ErrorCode> add_offsets(const AddOffsetsToTxnRequest& request, const RequestContext& context) {
  if (!context.may_on_transaction(AclOperation::write, request.transactional_id)) {
    co_return ErrorCode::transactional_id_authorization_failed;
  }
  if (!context.may_on_group(AclOperation::read, request.group_id))
    co_return ErrorCode::group_authorization_failed;

  const std::string name{offsets_topic};
  co_await context.metadata.ensure_topic(name);
  const Topic* topic = context.metadata.image().find_topic(name);
  if (topic == nullptr) co_return ErrorCode::coordinator_not_available;
  const std::vector<TopicPartition> wanted{{name, partition_for_key(*topic, request.group_id)}};
  const Producer producer{request.producer_id, request.producer_epoch};
  const auto result = co_await context.broker.transactions->add(request.transactional_id, producer, wanted);
  co_return for_request_version(result.error, context, fenced_since);
}

Task<AddOffsetsToTxnResponse> handle(const AddOffsetsToTxnRequest& request, const RequestContext& context) {
  const ErrorCode error = co_await add_offsets(request, context);
  co_return AddOffsetsToTxnResponse{.error_code = error};
}

}  // namespace add_offsets_to_txn_api

// EndTxn v0-v5. Version 5 raises the producer's epoch with every transaction (KIP-890).
// Unlike Kafka, it responds after the markers are written, so a reader sees the outcome at once.
namespace end_txn_api {

using protocol::EndTxnRequest;
using protocol::EndTxnResponse;

constexpr protocol::Version fenced_since = 2;
constexpr protocol::Version bumps_since = 5;

Task<EndTxnResponse> handle(const EndTxnRequest& request, const RequestContext& context) {
  if (!context.may_on_transaction(AclOperation::write, request.transactional_id)) {
    co_return EndTxnResponse{.error_code = ErrorCode::transactional_id_authorization_failed};
  }
  const Producer producer{request.producer_id, request.producer_epoch};
  const auto result = co_await context.broker.transactions->end(
      request.transactional_id, producer, request.committed, context.version >= bumps_since);
  co_return EndTxnResponse{.error_code = for_request_version(result.error, context, fenced_since),
                           .producer_id = result.producer.id,
                           .producer_epoch = result.producer.epoch};
}

}  // namespace end_txn_api

}  // namespace

std::vector<Handler> transaction_apis() {
  return {make_handler(&init_producer_id_api::handle), make_handler(&add_partitions_to_txn_api::handle),
          make_handler(&add_offsets_to_txn_api::handle), make_handler(&end_txn_api::handle)};
}

}  // namespace twinlog::engine
