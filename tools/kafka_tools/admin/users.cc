#include "tools/kafka_tools/admin/users.h"

#include <algorithm>

#include "common/protocol/messages/alter_user_scram_credentials.h"
#include "common/protocol/messages/describe_user_scram_credentials.h"
#include "common/security/sasl.h"
#include "common/security/scram.h"
#include "tools/kafka_tools/admin/option_values.h"
#include "tools/kafka_tools/admin/quotas.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

void read_password(std::string_view value, CredentialChange& change) {
  constexpr std::string_view iterations = "iterations=";
  constexpr std::string_view password = "password=";
  const std::size_t comma = value.find(',');
  if (value.starts_with(iterations) && comma != std::string_view::npos) {
    const std::string_view count = value.substr(iterations.size(), comma - iterations.size());
    change.iterations = static_cast<std::int32_t>(
        parse_number(count, "iterations", security::min_scram_iterations, security::max_scram_iterations));
    value.remove_prefix(comma + 1);
  }
  if (!value.starts_with(password) || value == password)
    throw Error("write {0}=[password=...] or {0}=[iterations=8192,password=...]", name(change.mechanism));
  change.password = value.substr(password.size());
}

protocol::AlterUserScramCredentialsRequest request_for(const std::string& user,
                                                       const CredentialChange& change) {
  const std::int8_t mechanism = security::scram_number(change.mechanism).value();
  if (!change.password) return {.deletions = {{user, mechanism}}};
  const security::SaltedPassword salted = salt_anew(change.mechanism, *change.password, change.iterations);
  return {.upsertions = {{user, mechanism, change.iterations, Bytes{salted.salt}, Bytes{salted.hash}}}};
}

}  // namespace

std::vector<CredentialChange> parse_credentials(const client::ConfigChanges& changes) {
  std::vector<CredentialChange> credentials;
  for (const auto& [key, value] : changes) {
    const std::optional<security::Mechanism> mechanism = security::parse_mechanism(key);
    if (!mechanism || !scram_number(*mechanism))
      throw Error(
          "a user's keys are SCRAM-SHA-256 and SCRAM-SHA-512, or quotas such as producer_byte_rate, but not "
          "both at once");
    credentials.push_back({*mechanism, security::min_scram_iterations});
    if (value) read_password(*value, credentials.back());
  }
  return credentials;
}

Task<report::Report> describe_users(client::Cluster& cluster, const std::optional<std::string>& user) {
  protocol::DescribeUserScramCredentialsRequest request;
  if (user) request.users.emplace().push_back({*user});
  const auto connection = co_await cluster.any_broker();
  auto response = co_await connection->call(request);
  throw_if_rejected({response.error_code, response.error_message}, "describe users");
  std::ranges::sort(response.results, {}, &protocol::DescribeUserScramCredentialsResponse::Result::user);

  // Quotas need another ACL, and a newer broker.
  report::Report output;
  try {
    const QuotaSelection selection{{protocol::quota_user, user}};
    output = co_await describe_quotas(cluster, selection);
    output.summary.clear();
  } catch (const Error& failure) {
    output.warnings.emplace_back(failure.what());
  }
  const bool has_quotas = !output.tables.empty() && !output.tables.front().rows.empty();
  if (!has_quotas) output.tables.clear();
  report::Table table{"users"};
  for (const auto& result : response.results) {
    const client::ApiError outcome{result.error_code, result.error_message};
    if (!outcome.ok() && !(has_quotas && outcome.error == protocol::ErrorCode::resource_not_found))
      output.failures.push_back(failure_of(outcome, "describe user " + result.user));
    for (const auto& credential : result.credential_infos) {
      const auto mechanism = security::scram_mechanism(credential.mechanism);
      table.add({{"user", result.user},
                 {"mechanism", mechanism ? name(*mechanism) : "unknown"},
                 {"iterations", credential.iterations}});
    }
  }
  if (response.results.empty()) output.summary = "No user has a stored SCRAM credential.";
  output.tables.insert(output.tables.begin(), std::move(table));
  co_return output;
}

Task<report::Report> alter_user(client::Cluster& cluster, const std::string& user,
                                const std::vector<CredentialChange>& changes) {
  // Kafka refuses two changes to one user in a request.
  for (const CredentialChange& change : changes) {
    const auto request = request_for(user, change);
    const auto connection = co_await cluster.controller();
    const auto response = co_await connection->call(request);
    const auto& result = response.results.at(0);
    throw_if_rejected({result.error_code, result.error_message},
                      fmt::format("change the {} credential of user {}", name(change.mechanism), user));
  }
  co_return report::Report{.summary = fmt::format("Completed updating config for user {}.", user)};
}

}  // namespace twinlog::mirror::admin
