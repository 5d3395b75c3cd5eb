#pragma once

#include "common/login/options.h"
#include "common/login/token.h"

namespace twinlog::login {

// The tokens of one OAUTHBEARER login, by the method that its settings name. Thread-safe.
class TokenSource {
 public:
  // Contacts nobody. Throws ErrorKind::setting.
  explicit TokenSource(LoginOptions& options);

  // May block. Throws ErrorKind::login.
  Token token() { return tokens_.get(); }
  [[nodiscard]] const Properties& extensions() const { return extensions_; }

 private:
  TokenSource(LoginOptions& options, const TokenMethod& method);

  Renewing<Token> tokens_;
  Properties extensions_;
};

// OAUTHBEARER (RFC 7628). `tokens` must outlive it.
std::unique_ptr<SaslClient> make_oauth_client(TokenSource& tokens);

// "aws", "azure" or "google" if the class is a handler of that cloud's, and otherwise empty.
std::string_view cloud_of_handler(std::string_view java_class);

}  // namespace twinlog::login
