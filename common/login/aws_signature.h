#pragma once

// AWS's Signature Version 4. Does no I/O.

#include "common/base/clock.h"
#include "common/http/message.h"

namespace twinlog::login {

struct AwsKey {
  std::string id;
  std::string secret;
  std::string session_token;  // Only a temporary key has one.
  Timestamp expires_at;
};

inline constexpr std::chrono::seconds msk_signature_life{900};

// The parameters of a presigned kafka-cluster:Connect, with the signature last.
http::Fields presign_connect(const AwsKey& key, const std::string& host, const std::string& region,
                             Timestamp now);
// Adds the headers that sign a form for STS. REQUIRES: Content-Type is its only header.
void sign_for_sts(http::Request& request, const AwsKey& key, const std::string& region, Timestamp now);

// The last region that the name holds, or nothing.
std::string region_in(const std::string& host);

}  // namespace twinlog::login
