#include "common/protocol/messages/alter_user_scram_credentials.h"

#include "common/security/sasl.h"
#include "common/security/scram.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {
namespace alter_user_scram_credentials_api {

using Request = protocol::AlterUserScramCredentialsRequest;
using Response = Request::Response;

constexpr std::size_t max_field_size = 1024;

ApiError check(const ScramUser& user) {
  if (user.name.empty() || user.name.size() > max_field_size) {
    return {ErrorCode::unacceptable_credential,
            fmt::format("A user's name has 1 to {} bytes.", max_field_size)};
  }
  return security::scram_mechanism(user.mechanism)
             ? ApiError{}
             : ApiError{ErrorCode::unsupported_sasl_mechanism, "Unknown SCRAM mechanism."};
}

Decision decide(const Request::Deletion& deletion, const MetadataImage& image) {
  const ScramUser user{deletion.name, deletion.mechanism};
  if (ApiError valid = check(user); !valid.ok()) return {valid};
  if (!image.credentials().contains(user))
    return {{ErrorCode::resource_not_found, "The user has no such credential."}};
  return {.records = {CredentialChanged{user, std::nullopt}}};
}

Decision decide(const Request::Upsertion& upsertion, const MetadataImage& /*image*/) {
  const ScramUser user{upsertion.name, upsertion.mechanism};
  if (ApiError valid = check(user); !valid.ok()) return {valid};
  if (upsertion.iterations < security::min_scram_iterations ||
      upsertion.iterations > security::max_scram_iterations) {
    return {{ErrorCode::unacceptable_credential,
             fmt::format("The iterations must be from {} to {}.", security::min_scram_iterations,
                         security::max_scram_iterations)}};
  }
  if (upsertion.salt.size() > max_field_size) {
    return {
        {ErrorCode::unacceptable_credential, fmt::format("A salt has at most {} bytes.", max_field_size)}};
  }
  const security::ScramCredential made = security::scram_credential_from_salted(
      security::scram_mechanism(user.mechanism).value(), std::string{upsertion.salt.view()},
      upsertion.salted_password.view(), upsertion.iterations);
  return {.records = {CredentialChanged{
              user, ScramKeys{made.salt, made.stored_key, made.server_key, made.iterations}}}};
}

// As in Kafka, a request may change one credential of each user.
Task<Response> handle(const Request& request, const RequestContext& context) {
  const bool allowed = context.may_on_cluster(AclOperation::alter);
  std::map<std::string, Decision> by_user;
  const Metadata::Decide alter = [&](const Controller& controller) {
    const auto consider = [&](const auto& change) {
      const auto [entry, first] =
          by_user.try_emplace(change.name, Decision{{ErrorCode::cluster_authorization_failed}});
      if (!allowed) return;
      entry->second = first ? decide(change, controller.image())
                            : Decision{{ErrorCode::duplicate_resource, "The user is named twice."}};
    };
    by_user.clear();
    for (const Request::Deletion& deletion : request.deletions) consider(deletion);
    for (const Request::Upsertion& upsertion : request.upsertions) consider(upsertion);
    Decision all;
    for (const auto& [user, decision] : by_user)
      all.records.insert(all.records.end(), decision.records.begin(), decision.records.end());
    return all;
  };
  alter(context.metadata.controller());  // So that each user has a response even if the store is unreachable.
  const ApiError stored = co_await context.metadata.change(alter);

  Response response;
  for (const auto& [user, decision] : by_user) {
    const ApiError& outcome = decision.outcome.ok() ? stored : decision.outcome;
    response.results.push_back({user, outcome.error, outcome.message});
  }
  co_return response;
}

}  // namespace alter_user_scram_credentials_api
}  // namespace

Handler alter_user_scram_credentials_handler() {
  return make_handler(&alter_user_scram_credentials_api::handle);
}

}  // namespace twinlog::engine
