#pragma once

// Each reads its options at once, throwing ErrorKind::setting, and contacts nobody before its first fetch.

#include "common/login/options.h"
#include "common/login/token.h"

namespace twinlog::login {

inline constexpr const char* jwt_bearer_grant = "urn:ietf:params:oauth:grant-type:jwt-bearer";
inline constexpr const char* jwt_assertion_type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

// What Kafka's and Strimzi's handlers do.
TokenMethod oauth_tokens(LoginOptions& options);
TokenMethod azure_tokens(LoginOptions& options);
TokenMethod google_tokens();
TokenMethod msk_tokens(LoginOptions& options);

// Makes the assertions that the sasl.oauthbearer.assertion.* keys describe. Empty if they describe none.
std::function<std::string()> kafka_assertions(LoginOptions& options);
// The host of the first of bootstrap.servers. May be empty.
std::string first_broker(LoginOptions& options);

}  // namespace twinlog::login
