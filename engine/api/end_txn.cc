// EndTxn v0-v5. Version 5 raises the producer's epoch with every transaction (KIP-890).
// Unlike Kafka, it responds after the markers are written, so a reader sees the outcome at once.

#include "common/protocol/messages/end_txn.h"

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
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

Handler end_txn_handler() { return make_handler(&end_txn_api::handle); }

}  // namespace twinlog::engine
