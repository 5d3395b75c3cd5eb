// UnregisterBroker v0. Unlike Kafka, it refuses a broker that is running or still holds replicas.

#include "common/protocol/messages/unregister_broker.h"

#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {
namespace unregister_broker_api {

using Request = protocol::UnregisterBrokerRequest;

Task<Request::Response> handle(const Request& request, const RequestContext& context) {
  const Metadata::Decide decide = [&](const Controller& controller) {
    return controller.unregister_broker(request.broker_id);
  };
  ApiError outcome{ErrorCode::cluster_authorization_failed};
  if (context.may_on_cluster(AclOperation::alter)) outcome = co_await context.metadata.change(decide);
  co_return Request::Response{.error_code = outcome.error, .error_message = outcome.message};
}

}  // namespace unregister_broker_api
}  // namespace

Handler unregister_broker_handler() { return make_handler(&unregister_broker_api::handle); }

}  // namespace twinlog::engine
