#include "common/server/sasl_authenticator.h"

#include <algorithm>
#include "common/base/error.h"

namespace twinlog::server {

using protocol::ErrorCode;

SaslAuthenticator::SaslAuthenticator(const SaslMechanisms& mechanisms, std::string& principal,
                                     Duration session_time)
    : mechanisms_(&mechanisms),
      principal_(&principal),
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

protocol::SaslHandshakeResponse SaslAuthenticator::begin(const std::string& mechanism,
                                                         protocol::Version handshake_version) {
  if (mechanisms_->empty()) return {ErrorCode::illegal_sasl_state};
  std::vector<std::string> enabled;
  for (const auto& [name, exchange] : *mechanisms_) enabled.push_back(name);
  const auto found = mechanisms_->find(mechanism);
  if (found == mechanisms_->end()) {
    fail(fmt::format("the mechanism \"{:.40}\" is not in sasl.enabled.mechanisms", mechanism));
    return {ErrorCode::unsupported_sasl_mechanism, enabled};
  }
  renewing_ = established();
  bare_ = handshake_version == 0;
  exchange_ = found->second();
  stage_ = Stage::exchanging;
  return {ErrorCode::none, enabled};
}

protocol::SaslAuthenticateResponse SaslAuthenticator::step(std::string_view message, Instant now) {
  if (stage_ != Stage::exchanging) return {ErrorCode::illegal_sasl_state, "No SASL exchange is under way."};
  try {
    SaslStep step = exchange_(message);
    if (!step.user) return {.auth_bytes = Bytes{std::move(step.reply)}};
    std::string principal = "User:" + *step.user;
    if (renewing_ && principal != *principal_)
      throw Error("Authentication failed: a connection cannot change its user");
    *principal_ = std::move(principal);
    exchange_ = nullptr;
    stage_ = Stage::established;
    Duration lifetime = session_time_;
    if (step.lifetime > Duration{0} && (lifetime == Duration{0} || step.lifetime < lifetime))
      lifetime = step.lifetime;
    // A steady clock's nanoseconds would overflow within three centuries.
    lifetime = std::min<Duration>(lifetime, std::chrono::years{100});
    expiry_ = lifetime > Duration{0} ? now + lifetime : Instant::max();
    return {.auth_bytes = Bytes{std::move(step.reply)}, .session_lifetime_ms = lifetime.count()};
  } catch (const Error& failure) {
    if (failure.is(ErrorKind::retriable)) throw;
    fail(fmt::format("{:.500}", failure.what()));
    return {ErrorCode::sasl_authentication_failed, failure_};
  }
}

void SaslAuthenticator::fail(std::string reason) {
  stage_ = Stage::failed;
  failure_ = std::move(reason);
}

}  // namespace twinlog::server
