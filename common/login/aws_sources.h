#pragma once

// The places that an AWS key comes from. Each blocks, gives nothing if it is not set up, and throws Error if
// it is set up and fails: to go on to the next would log in as somebody else.

#include <optional>

#include "common/login/aws_signature.h"

namespace twinlog::login {

struct AwsRole {
  std::string arn;
  std::string session_name;  // Part of the principal, so it must not change between logins.
  std::string external_id;
  std::string duration_s;
  std::string sts_region;  // Empty for the global endpoint.
  bool uses_fips = false;
};

// From the variables, or from Java's properties in KAFKA_OPTS.
std::optional<AwsKey> environment_key();
std::optional<AwsKey> web_identity_key(const std::string& region);
std::optional<AwsKey> container_key();
std::optional<AwsKey> instance_key();
// Empty if instance metadata is switched off.
std::string instance_region();

AwsKey assume_role(const AwsRole& role, const AwsKey& caller);
AwsKey assume_role_with_token(const AwsRole& role, const std::string& token_file);
// Runs a profile's credential_process, for at most a minute.
AwsKey process_key(const std::string& command);

// These two do no I/O.
std::string sts_url(const std::string& region, bool uses_fips);
// Whether a container's authorization token may be sent there.
bool is_safe_for_container_token(const http::Url& url);

}  // namespace twinlog::login
