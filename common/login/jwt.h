#pragma once

#include "common/base/clock.h"
#include "common/login/json.h"
#include "common/login/names.h"

namespace twinlog::login {

// Without padding.
std::string to_base64_url(std::string_view bytes);
// Empty if the token is no JWT.
Properties claims_of(const std::string& token);
std::int64_t epoch_seconds(Timestamp time);

struct SigningKey {
  std::string store;  // PEM or PKCS12.
  std::string password;
  std::string algorithm = "RS256";  // Or ES256.
  bool names_certificate = false;   // By its thumbprint in the header, as Entra asks.
};

// Throws Error if the key cannot be opened or does not suit the algorithm.
std::string sign_jwt(Claims header, const Claims& payload, const SigningKey& key);

}  // namespace twinlog::login
