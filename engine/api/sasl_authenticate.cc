#include "common/protocol/messages/sasl_authenticate.h"

#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace sasl_authenticate_api {

using Request = protocol::SaslAuthenticateRequest;
using Response = Request::Response;

Response handle(const Request& request, const RequestContext& context) {
  return context.session.authenticator.step(request.auth_bytes.view(), steady_now());
}

}  // namespace sasl_authenticate_api
}  // namespace

Handler sasl_authenticate_handler() { return make_handler(&sasl_authenticate_api::handle); }

}  // namespace twinlog::engine
