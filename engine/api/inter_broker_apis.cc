// What brokers ask of each other.

#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/node_request_handler.h"
#include "engine/replica/replica_manager.h"
#include "engine/transactions/hanging_transactions.h"
#include "engine/transactions/transaction_coordinator.h"
#include "engine/transactions/txn_marker_sender.h"

namespace twinlog::engine {
namespace {

Task<ReplicaFetchResponse> serve_replica_fetch(const ReplicaFetchRequest& request,
                                               const RequestContext& context) {
  return context.broker.replica_manager->fetch_handler().serve(request);
}

Task<PeerResponse> verify_txn_write(const VerifyTxnWriteRequest& request, const RequestContext& context) {
  const Producer producer{request.producer_id, request.producer_epoch};
  PeerResponse response;
  response.outcome.error = co_await context.broker.transactions->verify_as_coordinator(
      request.transactional_id, producer, request.partition, request.add);
  co_return response;
}

Task<FindTransactionsResponse> find_transactions(const FindTransactionsRequest& request,
                                                 const RequestContext& context) {
  co_return context.broker.hanging_transactions->find(request);
}

Task<WriteMarkerResponse> write_marker(const WriteMarkerRequest& request, const RequestContext& context) {
  WriteMarkerResponse response;
  response.errors = co_await write_markers(*context.broker.partitions, request);
  co_return response;
}

}  // namespace

std::vector<Handler> inter_broker_apis() {
  return {make_peer_handler<ReplicaFetchRequest, serve_replica_fetch>(ListenerRole::brokers),
          make_peer_handler<VerifyTxnWriteRequest, verify_txn_write>(ListenerRole::brokers),
          make_peer_handler<WriteMarkerRequest, write_marker>(ListenerRole::brokers),
          make_peer_handler<FindTransactionsRequest, find_transactions>(ListenerRole::brokers)};
}

}  // namespace twinlog::engine
