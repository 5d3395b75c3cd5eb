#include "engine/api/sasl_authenticator.h"

#include "common/base/error.h"
#include "common/protocol/messages/sasl_authenticate.h"
#include "common/protocol/messages/sasl_handshake.h"

namespace twinlog::engine {

SaslAuthenticator::SaslAuthenticator(const SaslMechanisms& mechanisms, Caller& caller, Duration session_time)
    : mechanisms_(&mechanisms),
      caller_(&caller),
      session_time_(session_time),
      stage_(mechanisms.empty() ? Stage::established : Stage::greeting) {}

bool SaslAuthenticator::admits(std::int16_t api_key, Instant now) const {
  const bool is_handshake = api_key == protocol::SaslHandshakeRequest::api.key;
  switch (stage_) {
    case Stage::greeting: return is_handshake || api_key == protocol::api_versions_key;
    case Stage::exchanging: return api_key == protocol::SaslAuthenticateRequest::api.key;
    case Stage::established: return is_handshake || now < expiry_;
    case Stage::failed: break;
  }
  return false;
}

ErrorCode SaslAuthenticator::begin(const std::string& mechanism, protocol::Version handshake_version) {
  if (mechanisms_->empty()) return ErrorCode::illegal_sasl_state;
  const auto found = mechanisms_->find(mechanism);
  if (found == mechanisms_->end()) {
    fail(fmt::format("the mechanism \"{:.40}\" is not in sasl.enabled.mechanisms", mechanism));
    return ErrorCode::unsupported_sasl_mechanism;
  }
  renewing_ = established();
  bare_ = handshake_version == 0;
  exchange_ = found->second();
  stage_ = Stage::exchanging;
  return ErrorCode::none;
}

SaslAuthenticator::Result SaslAuthenticator::step(std::string_view message, Instant now) {
  if (stage_ != Stage::exchanging) return {{ErrorCode::illegal_sasl_state, "No SASL exchange is under way."}};
  try {
    SaslStep step = exchange_(message);
    if (!step.user) return {.reply = std::move(step.reply)};
    std::string principal = "User:" + *step.user;
    if (renewing_ && principal != caller_->principal)
      throw Error("Authentication failed: a connection cannot change its user");
    caller_->principal = std::move(principal);
    exchange_ = nullptr;
    stage_ = Stage::established;
    if (session_time_ > Duration{0}) expiry_ = now + session_time_;
    return {.reply = std::move(step.reply), .session_time = session_time_};
  } catch (const Error& refusal) {
    fail(fmt::format("{:.500}", refusal.what()));
    return {{ErrorCode::sasl_authentication_failed, failure_}};
  }
}

void SaslAuthenticator::fail(std::string reason) {
  stage_ = Stage::failed;
  failure_ = std::move(reason);
}

}  // namespace twinlog::engine
