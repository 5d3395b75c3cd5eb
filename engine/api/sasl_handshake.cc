#include "common/protocol/messages/sasl_handshake.h"

#include "engine/api/handlers.h"
#include "engine/api/sasl_authenticator.h"

namespace twinlog::engine {
namespace {
namespace sasl_handshake_api {

using Request = protocol::SaslHandshakeRequest;
using Response = Request::Response;

Response handle(const Request& request, const RequestContext& context) {
  Response response{.error_code = context.authenticator.begin(request.mechanism, context.version)};
  for (const auto& [name, begin] : context.authenticator.mechanisms()) response.mechanisms.push_back(name);
  return response;
}

}  // namespace sasl_handshake_api
}  // namespace

Handler sasl_handshake_handler() { return make_handler(&sasl_handshake_api::handle); }

}  // namespace twinlog::engine
