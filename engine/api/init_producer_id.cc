// InitProducerId v0-v5. Unlike Kafka, it aborts what the id's last owner left open and responds at once,
// rather than with CONCURRENT_TRANSACTIONS first.

#include "common/protocol/messages/init_producer_id.h"

#include "engine/api/transactional.h"

namespace twinlog::engine {
namespace {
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
}  // namespace

Handler init_producer_id_handler() { return make_handler(&init_producer_id_api::handle); }

}  // namespace twinlog::engine
