#pragma once

#include <mutex>

#include "common/base/clock.h"
#include "common/security/sasl.h"

namespace twinlog::security {

class TlsContext;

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
  explicit TokenSource(OAuthSettings settings);
  ~TokenSource();

  // Blocks for a new token once half of the last one's life has passed. While the endpoint fails, the last
  // one serves until it expires. Throws LoginError.
  Token token();
  [[nodiscard]] const OAuthSettings& settings() const { return settings_; }

 private:
  [[nodiscard]] Token fetch() const;
  void renew();

  OAuthSettings settings_;
  std::unique_ptr<TlsContext> tls_;
  std::mutex mutex_;
  Token token_;  // This and the rest are guarded by `mutex_`.
  Timestamp renew_at_;
  std::string failure_;
};

// OAUTHBEARER (RFC 7628). `tokens` must outlive it.
std::unique_ptr<SaslClient> make_oauth_client(TokenSource& tokens);

}  // namespace twinlog::security
