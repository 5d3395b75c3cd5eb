// The APIs of producer ids and transactions. A transactional producer of an earlier era gets an error that it
// can abort after. Its abort succeeds, and it then asks for a new id, which the live site gives.

#include "common/base/retry.h"
#include "common/protocol/messages/add_offsets_to_txn.h"
#include "common/protocol/messages/add_partitions_to_txn.h"
#include "common/protocol/messages/end_txn.h"
#include "common/protocol/messages/init_producer_id.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using mirror::ClientProducer;
using protocol::AddOffsetsToTxnRequest;
using protocol::AddPartitionsToTxnRequest;
using protocol::EndTxnRequest;
using protocol::InitProducerIdRequest;

// The live site never knew the producer, and so cannot tell that another has taken its transactional id.
bool is_fenced(const Relay& relay, const std::string& transactional_id, ClientProducer producer) {
  const mirror::TransactionalIdOwner* owner = relay.context.owner_of(transactional_id);
  return owner != nullptr && producer < owner->producer && producer != owner->previous;
}

Task<InitProducerIdRequest::Response> init_producer_id(Relay& relay, InitProducerIdRequest& request) {
  constexpr protocol::Version first_with_producer_fenced = 4;
  const ClientProducer before{request.producer_id, request.producer_epoch};
  const std::optional<std::string> name = request.transactional_id;
  relay.must_abort_since.reset();
  request.producer_id = relay.era().to_site(request.producer_id);
  if (before.id.known() && is_stale(relay, before)) {
    if (name && is_fenced(relay, *name, before)) {
      const bool knows_code = relay.header().version >= first_with_producer_fenced;
      co_return InitProducerIdRequest::Response{.error_code = knows_code ? ErrorCode::producer_fenced
                                                                         : ErrorCode::invalid_producer_epoch};
    }
    request.producer_id = {};
    request.producer_epoch = {};
  }
  InitProducerIdRequest::Response response = co_await relay.call(request);
  response.producer_id = relay.era().to_client(response.producer_id);
  if (!name || response.error_code != ErrorCode::none) co_return response;
  relay.transactions.erase(*name);
  relay.has_aborted.erase(before);
  relay.context.new_owners[*name] = {{response.producer_id, response.producer_epoch}, before, wall_now()};
  co_return response;
}

Task<> wait_to_begin(Relay& relay, const std::string& transactional_id) {
  if (!relay.transactions.contains(transactional_id)) co_await relay.wait_while(HoldStage::transactions);
}

Task<AddPartitionsToTxnRequest::Response> add_partitions(Relay& relay, AddPartitionsToTxnRequest& request) {
  const std::string& name = request.v3_and_below_transactional_id;
  const ClientProducer producer{request.v3_and_below_producer_id, request.v3_and_below_producer_epoch};
  co_await wait_to_begin(relay, name);
  AddPartitionsToTxnRequest::Response response;
  auto& results = response.results_by_topic_v3_and_below;
  if (is_stale(relay, producer)) {
    for (const auto& topic : request.v3_and_below_topics) {
      results.push_back({topic.name});
      for (const std::int32_t index : topic.partitions)
        results.back().results_by_partition.push_back({index, ErrorCode::unknown_producer_id});
    }
    relay.must_abort_since = steady_now();
    co_return response;
  }
  request.v3_and_below_producer_id = relay.era().to_site(producer.id);
  response = co_await relay.call(request);
  for (const auto& topic : results) {
    for (const auto& partition : topic.results_by_partition) {
      if (partition.partition_error_code == ErrorCode::none)
        relay.transactions[name] = {producer, steady_now()};
    }
  }
  co_return response;
}

// An error here ends a thread of Kafka Streams, so it is left to TxnOffsetCommit. But only this one makes a
// producer that writes no records ask for a new id.
Task<AddOffsetsToTxnRequest::Response> add_offsets(Relay& relay, AddOffsetsToTxnRequest& request) {
  const ClientProducer producer{request.producer_id, request.producer_epoch};
  co_await wait_to_begin(relay, request.transactional_id);
  AddOffsetsToTxnRequest::Response response;
  if (is_stale(relay, producer)) {
    if (relay.has_aborted.contains(producer)) response.error_code = ErrorCode::unknown_producer_id;
    co_return response;
  }
  request.producer_id = relay.era().to_site(producer.id);
  response = co_await relay.call(request);
  if (response.error_code == ErrorCode::none)
    relay.transactions[request.transactional_id] = {producer, steady_now()};
  co_return response;
}

Task<EndTxnRequest::Response> end_transaction(Relay& relay, EndTxnRequest& request) {
  constexpr std::size_t most_remembered = 1000;
  const ClientProducer producer{request.producer_id, request.producer_epoch};
  relay.must_abort_since.reset();
  EndTxnRequest::Response response;
  if (is_stale(relay, producer)) {
    if (request.committed) response.error_code = ErrorCode::unknown_producer_id;
    if (relay.has_aborted.size() < most_remembered) relay.has_aborted.insert(producer);
    co_return response;
  }
  request.producer_id = relay.era().to_site(producer.id);
  response = co_await relay.call(request);
  if (!retriable(response.error_code)) relay.transactions.erase(request.transactional_id);
  co_return response;
}

}  // namespace

bool is_stale(const Relay& relay, ClientProducer producer) {
  return !relay.era().has_issued(producer.id) || relay.context.aborted.contains(producer);
}

// By a new epoch, so that nothing more of the transaction can commit even if the switch is undone.
Task<> abort_transactions(Relay& relay) {
  constexpr Duration pause{20};
  const auto open = std::exchange(relay.transactions, {});
  for (const auto& entry : open) relay.context.aborted.insert(entry.second.producer);
  for (const auto& entry : open) {
    const InitProducerIdRequest request{.transactional_id = entry.first, .transaction_timeout_ms = 1};
    const Instant deadline = steady_now() + Retry::timeout;
    while (steady_now() < deadline) {
      const InitProducerIdRequest::Response response = co_await relay.call_for_client(request, 0);
      if (response.error_code != ErrorCode::concurrent_transactions) break;
      co_await io::sleep_for(pause);
    }
  }
}

std::vector<Route> transaction_routes() {
  constexpr protocol::Version last_in_fixed_epoch = 4;
  return {route_of(init_producer_id), route_of(add_partitions), route_of(add_offsets),
          route_of(end_transaction).until(last_in_fixed_epoch)};
}

}  // namespace twinlog::gateway
