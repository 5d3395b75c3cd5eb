#pragma once

#include "common/login/renewing.h"

namespace twinlog::login {

struct Token {
  std::string value;
  Timestamp expires_at;
};

// One way to get tokens.
struct TokenMethod {
  std::function<Token()> fetch;  // Blocks. Throws Error.
  Retries retries;
};

// The token's own `exp` claim counts before `otherwise`. Throws ErrorKind::login if it could not be sent.
Token make_token(std::string value, Timestamp otherwise, bool may_be_jwt = true);
// Reads a token endpoint's response. Throws ErrorKind::login.
Token parse_token_response(const std::string& json, Timestamp now, bool may_be_jwt = true);

}  // namespace twinlog::login
