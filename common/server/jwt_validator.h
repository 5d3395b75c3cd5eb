#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/clock.h"

namespace twinlog::server {

// The sasl.oauthbearer.* keys that a token is checked against.
struct TokenRules {
  std::vector<std::string> audiences;
  std::string issuer;  // Empty accepts any.
  std::string subject_claim = "sub";
  Duration clock_skew{30'000};
};

struct ValidToken {
  std::string user;
  Duration lifetime;  // Above zero.
};

// Checks signed JSON Web Tokens (RFC 7519) against a key set (RFC 7517). Does no I/O and reads no clock.
class JwtValidator {
 public:
  static constexpr std::size_t max_token_size = 64 << 10;

  explicit JwtValidator(TokenRules rules) : rules_(std::move(rules)) {}

  // Replaces the keys with those of the set that can check a signature. Throws Error, keeping the old, if
  // there is none.
  void set_keys(std::string_view jwks);
  // Whether the token names a key that is not in the set.
  [[nodiscard]] bool lacks_key_of(std::string_view token) const;
  [[nodiscard]] bool has_keys() const { return !keys_.empty(); }
  // Throws Error, with a text that quotes nothing of the token.
  [[nodiscard]] ValidToken validate(std::string_view token, Timestamp now) const;

 private:
  struct Key {
    std::string id;
    std::string algorithm;  // Empty if the set does not say.
    std::shared_ptr<EVP_PKEY> key;
  };

  TokenRules rules_;
  std::vector<Key> keys_;
};

}  // namespace twinlog::server
