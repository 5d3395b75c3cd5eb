#pragma once

#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {

// Clients from before PRODUCER_FENCED know fencing as INVALID_PRODUCER_EPOCH.
inline ErrorCode for_request_version(ErrorCode error, const RequestContext& context,
                                     protocol::Version fenced_since) {
  return error == ErrorCode::producer_fenced && context.version < fenced_since
             ? ErrorCode::invalid_producer_epoch
             : error;
}

}  // namespace twinlog::engine
