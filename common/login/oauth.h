#pragma once

#include <mutex>

#include "common/base/clock.h"
#include "common/http/client.h"
#include "common/login/names.h"

namespace twinlog::login {

struct OAuthSettings {
  std::string endpoint;  // http, https, or a file that holds the token.
  std::string client_id;
  std::string client_secret;
  std::string scope;
  bool encodes_credentials =
      false;  // URL-encodes the id and secret, as RFC 6749 asks and few servers expect.
  std::map<std::string, std::string> extensions;
  TlsSettings tls;  // Towards the endpoint.

  friend bool operator==(const OAuthSettings&, const OAuthSettings&) = default;
};

struct Token {
  std::string value;
  Timestamp expires_at;
};

// Reads a token endpoint's answer. The token's own `exp` claim counts before `expires_in`. Throws LoginError.
Token parse_token_answer(const std::string& json, Timestamp now);

// Gets tokens by OAuth's client credentials grant, or from a file. Thread-safe.
class TokenSource {
 public:
  // Throws SettingError if the stores for an https endpoint cannot be opened.
  explicit TokenSource(const SaslSettings& sasl);

  // Blocks for a new token once half of the last one's life has passed. While the endpoint fails, the last
  // one serves until it expires. Throws LoginError.
  Token token();
  [[nodiscard]] const OAuthSettings& settings() const { return settings_; }

 private:
  [[nodiscard]] Token fetch() const;
  void renew();

  OAuthSettings settings_;
  std::unique_ptr<http::Client> http_;
  std::mutex mutex_;
  Token token_;  // This and the rest are guarded by `mutex_`.
  Timestamp renew_at_;
  std::string failure_;
};

// OAUTHBEARER (RFC 7628). `tokens` must outlive it.
std::unique_ptr<SaslClient> make_oauth_client(TokenSource& tokens);

}  // namespace twinlog::login
