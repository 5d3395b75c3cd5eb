#include "common/protocol/messages/sasl_handshake.h"

#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
namespace sasl_handshake_api {

using Request = protocol::SaslHandshakeRequest;
using Response = Request::Response;

Response handle(const Request& request, const RequestContext& context) {
  return context.session.authenticator.begin(request.mechanism, context.version);
}

}  // namespace sasl_handshake_api
}  // namespace

Handler sasl_handshake_handler() { return make_handler(&sasl_handshake_api::handle); }

}  // namespace twinlog::engine
