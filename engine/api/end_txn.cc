// EndTxn v0-v5. Version 5 raises the producer's epoch with every transaction (KIP-890).
// Unlike Kafka, it answers after the markers are written, so a reader sees the outcome at once.

#include "common/protocol/messages/end_txn.h"

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
namespace end_txn_api {

using protocol::EndTxnRequest;
using protocol::EndTxnResponse;

constexpr protocol::Version fenced_since = 2;
constexpr protocol::Version bumps_since = 5;

Task<EndTxnResponse> handle(const EndTxnRequest& request, const Call& call) {
  if (!call.may_on_transaction(AclOperation::write, request.transactional_id)) {
    co_return EndTxnResponse{.error_code = ErrorCode::transactional_id_authorization_failed};
  }
  const Producer producer{request.producer_id, request.producer_epoch};
  const auto answer = co_await call.broker.transactions->end(request.transactional_id, producer,
                                                             request.committed, call.version >= bumps_since);
  co_return EndTxnResponse{.error_code = in_callers_terms(answer.error, call, fenced_since),
                           .producer_id = answer.producer.id,
                           .producer_epoch = answer.producer.epoch};
}

}  // namespace end_txn_api
}  // namespace

Handler end_txn_handler() { return make_handler(&end_txn_api::handle); }

}  // namespace twinlog::engine
