// InitProducerId v0-v5.

#include "common/protocol/messages/init_producer_id.h"

#include "engine/api/broker.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {

using protocol::InitProducerIdRequest;
using protocol::InitProducerIdResponse;

bool allowed(const InitProducerIdRequest& request, const Call& call) {
  if (request.transactional_id)
    return call.may_on_transaction(AclOperation::write, *request.transactional_id);
  return call.may_on_cluster(AclOperation::idempotent_write) || call.may_on_some_topic(AclOperation::write);
}

Task<InitProducerIdResponse> handle(const InitProducerIdRequest& request, const Call& call) {
  InitProducerIdResponse response;
  if (!allowed(request, call)) {
    response.error_code = request.transactional_id ? ErrorCode::transactional_id_authorization_failed
                                                   : ErrorCode::cluster_authorization_failed;
  } else if (request.producer_id.known() != request.producer_epoch.known()) {
    response.error_code = ErrorCode::invalid_request;
  } else if (request.transactional_id) {
    response.error_code = ErrorCode::coordinator_not_available;
  } else {
    response.producer_id = co_await call.metadata.next_producer_id();
    if (response.producer_id.known()) {
      response.producer_epoch = ProducerEpoch{0};
    } else {
      response.error_code = ErrorCode::coordinator_load_in_progress;
    }
  }
  co_return response;
}

}  // namespace

Handler init_producer_id_handler() { return make_handler(&handle); }

}  // namespace twinlog::engine
