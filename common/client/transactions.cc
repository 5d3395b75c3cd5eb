#include "common/client/transactions.h"

#include "common/base/retry.h"
#include "common/client/by_topic.h"
#include "common/io/loop.h"
#include "common/protocol/messages/add_partitions_to_txn.h"
#include "common/protocol/messages/end_txn.h"
#include "common/protocol/messages/init_producer_id.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

constexpr auto of_transactions = protocol::CoordinatorType::transaction;
constexpr protocol::Version last_in_fixed_epoch = 4;  // Of InitProducerId and EndTxn.

bool blames_partition(ErrorCode code) {
  return code == ErrorCode::topic_authorization_failed || code == ErrorCode::unknown_topic_or_partition;
}

ErrorCode error_of(const auto& response) { return response.error_code; }

ErrorCode error_of(const protocol::AddPartitionsToTxnResponse& response) {
  for (const auto& topic : response.results_by_topic_v3_and_below) {
    for (const auto& partition : topic.results_by_partition) {
      const ErrorCode code = partition.partition_error_code;
      if (code != ErrorCode::none && code != ErrorCode::operation_not_attempted && !blames_partition(code))
        return code;
    }
  }
  return ErrorCode::none;
}

template <class Request>
Task<typename Request::Response> ask_coordinator(Cluster& cluster, std::string name, Request request) {
  constexpr Duration longest_wait{100};
  const CallOptions options{.highest = last_in_fixed_epoch};
  const Instant deadline = steady_now() + cluster.settings().request_timeout;
  try {
    for (Retry retry{Duration{2}};;) {
      const BrokerId coordinator = co_await cluster.coordinator_of(name, of_transactions);
      const auto connection = co_await cluster.broker(coordinator);
      auto response = co_await connection->call(request, options);
      const ErrorCode error = error_of(response);
      if (error == ErrorCode::none) co_return response;
      if (error != ErrorCode::concurrent_transactions || steady_now() > deadline) {
        throw kafka_error(error, fmt::format("{} for the transactional id {} on {}", Request::api.name, name,
                                             cluster.alias()));
      }
      co_await io::sleep_for(retry.failed(steady_now(), longest_wait));
    }
  } catch (const Error&) {
    cluster.forget_coordinator(name, of_transactions);
    throw;
  }
}

}  // namespace

Task<ProducerId> init_producer_id(Cluster& cluster) {
  const auto connection = co_await cluster.any_broker();
  if (!connection->version_of(protocol::InitProducerIdRequest::api)) co_return ProducerId{};
  const protocol::InitProducerIdRequest request;
  const auto response = co_await connection->call(request);
  if (retriable(response.error_code)) throw_if_error(response.error_code, "asking for a producer id");
  co_return response.error_code == protocol::ErrorCode::none ? response.producer_id : ProducerId{};
}

Task<TransactionalProducer> init_transactions(Cluster& cluster, std::string name, Duration timeout) {
  const protocol::InitProducerIdRequest request{name, static_cast<std::int32_t>(timeout.count())};
  const auto response = co_await ask_coordinator(cluster, name, request);
  if (!response.producer_id.known())
    throw Error(ErrorKind::retriable, "site {} gave the transactional id {} no producer id", cluster.alias(),
                name);
  co_return TransactionalProducer{name, response.producer_id, response.producer_epoch};
}

Task<std::map<TopicPartition, ErrorCode>> add_to_transaction(Cluster& cluster, TransactionalProducer producer,
                                                             std::set<TopicPartition> partitions) {
  protocol::AddPartitionsToTxnRequest request{producer.name, producer.id, producer.epoch};
  for (const TopicPartition& name : partitions) {
    entry_for(request.v3_and_below_topics, name.topic).partitions.push_back(name.partition);
  }
  const auto response = co_await ask_coordinator(cluster, producer.name, request);
  std::map<TopicPartition, ErrorCode> refused;
  for (const auto& topic : response.results_by_topic_v3_and_below) {
    for (const auto& [partition, code] : topic.results_by_partition) {
      if (blames_partition(code)) refused[{topic.name, partition}] = code;
      if (code == ErrorCode::none) partitions.erase({topic.name, partition});
    }
  }
  if (refused.empty() && !partitions.empty())
    throw Error(ErrorKind::retriable, "site {} did not add {} to the transaction", cluster.alias(),
                to_string(*partitions.begin()));
  co_return refused;
}

Task<> commit_transaction(Cluster& cluster, TransactionalProducer producer) {
  const protocol::EndTxnRequest request{producer.name, producer.id, producer.epoch, true};
  co_await ask_coordinator(cluster, producer.name, request);
}

}  // namespace twinlog::client
