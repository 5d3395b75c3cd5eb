// Versions, and the logins that pass through to the broker.

#include "common/base/log.h"
#include "common/protocol/messages/api_versions.h"
#include "common/protocol/messages/sasl_authenticate.h"
#include "common/protocol/messages/sasl_handshake.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using protocol::ApiVersionsRequest;
using protocol::SaslAuthenticateRequest;
using protocol::SaslHandshakeRequest;

// Features are left out, so that producers keep to the transactions that name their partitions.
Task<Frame> offer_versions(Relay& relay, Bytes request) {
  const Bytes frame = co_await relay.pass_on(request);
  BinaryReader start{frame.view()};
  start.take(sizeof relay.header().correlation_id);
  if (ErrorCode{start.big_endian<std::int16_t>()} != ErrorCode::none) co_return framed(frame);
  const auto offered = protocol::decode_response<ApiVersionsRequest>(frame, relay.header().version);
  ApiVersionsRequest::Response response;
  for (auto api : offered.api_keys) {
    const Route* route = find_route(api.api_key);
    if (route == nullptr) continue;
    api.max_version = std::min(api.max_version, route->api.versions.last);
    // Produce stays listed from version 0, or older librdkafka compresses nothing.
    if (api.api_key != 0) api.min_version = std::max(api.min_version, route->api.versions.first);
    if (api.min_version <= api.max_version) response.api_keys.push_back(api);
  }
  co_return protocol::encode_response<ApiVersionsRequest>(response, relay.header());
}

// Kerberos and AWS_MSK_IAM are bound to the broker's name.
bool can_pass(const std::string& mechanism) {
  return mechanism == "PLAIN" || mechanism == "OAUTHBEARER" || mechanism.starts_with("SCRAM-");
}

Task<SaslHandshakeRequest::Response> shake_hands(Relay& relay, SaslHandshakeRequest& request) {
  if (relay.header().version == 0)
    throw Error("it logs in as clients did before Kafka 1.0, which a gateway cannot pass on");
  SaslHandshakeRequest::Response response = co_await relay.call(request);
  std::erase_if(response.mechanisms, [](const std::string& mechanism) { return !can_pass(mechanism); });
  relay.mechanism = request.mechanism;
  relay.login_steps = 0;
  if (can_pass(request.mechanism)) co_return response;
  const std::string& flow = relay.context.settings.flow;
  log::trouble(flow + " gateway login",
               fmt::format("{} gateway: cannot pass on a login by {:.40}; use PLAIN, SCRAM or OAUTHBEARER",
                           flow, request.mechanism));
  response.error_code = ErrorCode::unsupported_sasl_mechanism;
  co_return response;
}

Task<SaslAuthenticateRequest::Response> authenticate(Relay& relay, SaslAuthenticateRequest& request) {
  if (!can_pass(relay.mechanism)) throw Error("it logs in without a mechanism that the gateway can pass on");
  const SaslAuthenticateRequest::Response response = co_await relay.call(request);
  ++relay.login_steps;
  // A token that is refused gets a challenge.
  const bool is_last =
      relay.mechanism.starts_with("SCRAM-") ? relay.login_steps == 2 : response.auth_bytes.empty();
  if (response.error_code == ErrorCode::none && is_last) relay.session.awaits_login = false;
  co_return response;
}

}  // namespace

std::vector<Route> login_routes() {
  constexpr Route::Kind login = Route::Kind::login;
  return {{ApiVersionsRequest::api, offer_versions, login},
          route_of(shake_hands, login),
          route_of(authenticate, login)};
}

}  // namespace twinlog::gateway
