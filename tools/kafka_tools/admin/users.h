#pragma once

// `twinlog configs --entity-type users`: SCRAM credentials. A password leaves the process only salted.

#include "common/client/topics.h"
#include "common/report/report.h"

namespace twinlog::mirror::admin {

struct CredentialChange {
  security::Mechanism mechanism{};
  std::int32_t iterations = 0;
  std::optional<std::string> password;  // None deletes the credential.
};

// From keys such as SCRAM-SHA-512, with the value "[iterations=N,]password=P". Throws Error that quotes
// neither.
std::vector<CredentialChange> parse_credentials(const client::ConfigChanges& changes);

// With their quotas. No name means all users.
Task<report::Report> describe_users(client::Cluster& cluster, const std::optional<std::string>& user);
// Not safe to repeat.
Task<report::Report> alter_user(client::Cluster& cluster, const std::string& user,
                                const std::vector<CredentialChange>& changes);

}  // namespace twinlog::mirror::admin
