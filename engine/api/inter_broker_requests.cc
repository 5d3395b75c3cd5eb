// What brokers ask of each other.

#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/api/node_request_handler.h"
#include "engine/replica/replica_manager.h"
#include "engine/transactions/transaction_coordinator.h"
#include "engine/transactions/txn_marker_sender.h"

namespace twinlog::engine {
namespace {

Task<FetchCopiesResponse> serve_copies(const FetchCopiesRequest& request, const Call& call) {
  return call.broker.replication->copies().serve(request);
}

Task<PeerResponse> admit_write(const AdmitWriteRequest& request, const Call& call) {
  const Producer producer{request.producer_id, request.producer_epoch};
  PeerResponse response;
  response.outcome.error = co_await call.broker.transactions->admit_here(request.transactional_id, producer,
                                                                         request.partition, request.add);
  co_return response;
}

Task<WriteMarkerResponse> write_marker(const WriteMarkerRequest& request, const Call& call) {
  WriteMarkerResponse response;
  response.errors = co_await write_markers(*call.broker.partitions, request);
  co_return response;
}

}  // namespace

std::vector<Handler> broker_peer_handlers() {
  return {make_peer_handler<FetchCopiesRequest, serve_copies>(Audience::brokers),
          make_peer_handler<AdmitWriteRequest, admit_write>(Audience::brokers),
          make_peer_handler<WriteMarkerRequest, write_marker>(Audience::brokers)};
}

}  // namespace twinlog::engine
