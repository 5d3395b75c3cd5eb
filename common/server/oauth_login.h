#pragma once

#include "common/http/client.h"
#include "common/io/event.h"
#include "common/server/jwt_validator.h"
#include "common/server/sasl_authenticator.h"

namespace twinlog::server {

struct JwksSettings {
  std::string url;  // https:, http: or file:.
  Duration refresh_interval = std::chrono::hours{1};
  security::TlsSettings tls;
};

// How a client logs in by SASL/OAUTHBEARER (RFC 7628), with keys from a JWKS endpoint. Belongs to one loop.
class OAuthLogin {
 public:
  // Throws Error if the address is none, a store cannot be opened, or a file holds no keys.
  OAuthLogin(JwksSettings jwks, TokenRules rules);

  // Logs a failure, after which the old keys stay in force.
  Task<> refresh();
  // Repeats that, and sooner for a key that is missing. Never returns.
  Task<> keep_refreshing();
  // A SaslExchange. While a refresh may still bring the token's key, it throws ErrorKind::retriable.
  SaslStep step(std::string_view message);

 private:
  [[nodiscard]] bool is_file() const { return jwks_.url.starts_with("file:"); }
  void read_key_file();

  JwksSettings jwks_;
  http::Client client_;
  JwtValidator validator_;
  Instant last_refresh_;
  bool has_failed_ = false;
  io::Event key_missed_;
};

}  // namespace twinlog::server
