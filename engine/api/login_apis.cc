// ApiVersions and SASL, and the APIs that manage SCRAM credentials.

#include <algorithm>
#include <array>
#include "common/protocol/messages/alter_user_scram_credentials.h"
#include "common/protocol/messages/api_versions.h"
#include "common/protocol/messages/describe_user_scram_credentials.h"
#include "common/protocol/messages/produce.h"
#include "common/protocol/messages/sasl_authenticate.h"
#include "common/protocol/messages/sasl_handshake.h"
#include "common/security/sasl.h"
#include "common/security/scram.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {

namespace api_versions_api {

using Request = protocol::ApiVersionsRequest;
using Response = Request::Response;

constexpr auto feature_levels =
    std::to_array<std::pair<const char*, std::int16_t>>({{"eligible.leader.replicas.version", 1},
                                                         {"group.version", 1},
                                                         {"streams.version", 1},
                                                         {"transaction.version", 2}});

bool is_software_label(std::string_view text) {
  const auto is_alphanumeric = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0;
  };
  const auto is_legal = [&](char letter) {
    return is_alphanumeric(letter) || letter == '-' || letter == '.';
  };
  return !text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         std::ranges::all_of(text, is_legal);
}

Response handle(const Request& request, const RequestContext& context) {
  if (context.version >= 3 && !(is_software_label(request.client_software_name) &&
                                is_software_label(request.client_software_version))) {
    return {.error_code = ErrorCode::invalid_request};
  }
  Response response;
  for (const Handler& handler : handlers()) {
    if ((handler.roles & context.roles) == 0) continue;
    const auto& [key, name, versions, flexible_since] = handler.api;
    // As Kafka does: older librdkafka compresses nothing unless Produce is listed from version 0.
    const protocol::Version first =
        key == protocol::ProduceRequest::api.key ? protocol::Version{0} : versions.first;
    response.api_keys.push_back({key, first, versions.last});
  }
  response.supported_features = {{std::string{protocol::engine_feature}, 1, 1}};
  if (context.metadata.is_alone()) response.supported_features.push_back({"twinlog.standalone", 1, 1});
  response.finalized_features_epoch = 0;
  for (const auto& [name, level] : feature_levels) {
    // Kafka leaves a feature whose least version is 0 out of version 3, which old clients would refuse.
    if (context.version >= 4) response.supported_features.push_back({name, 0, level});
    response.finalized_features.push_back({name, level, level});
  }
  return response;
}

}  // namespace api_versions_api

namespace sasl_handshake_api {

using Request = protocol::SaslHandshakeRequest;
using Response = Request::Response;

Response handle(const Request& request, const RequestContext& context) {
  return context.session.authenticator.begin(request.mechanism, context.version);
}

}  // namespace sasl_handshake_api

namespace sasl_authenticate_api {

using Request = protocol::SaslAuthenticateRequest;
using Response = Request::Response;

Response handle(const Request& request, const RequestContext& context) {
  return context.session.authenticator.step(request.auth_bytes.view(), steady_now());
}

}  // namespace sasl_authenticate_api

namespace describe_user_scram_credentials_api {

using Request = protocol::DescribeUserScramCredentialsRequest;
using Response = Request::Response;

Response::Result describe(const std::string& user, const MetadataImage& image) {
  Response::Result result{.user = user};
  const auto& all = image.credentials();
  for (auto entry = all.lower_bound({user, 0}); entry != all.end() && entry->first.name == user; ++entry) {
    result.credential_infos.push_back({entry->first.mechanism, entry->second.iterations});
  }
  if (result.credential_infos.empty())
    return {user, ErrorCode::resource_not_found, "The user has no credential."};
  return result;
}

Response handle(const Request& request, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  const MetadataImage& image = context.metadata.image();
  const std::vector<Request::User> named = request.users.value_or(std::vector<Request::User>{});
  std::set<std::string> users;
  for (const Request::User& user : named) users.insert(user.name);
  if (named.empty()) {
    for (const auto& [user, keys] : image.credentials()) users.insert(user.name);
  }

  Response response;
  const auto repeated = repeated_keys(named, &Request::User::name);
  for (const std::string& user : users) {
    response.results.push_back(repeated.contains(user) ? Response::Result{user, ErrorCode::duplicate_resource,
                                                                          "The user is named twice."}
                                                       : describe(user, image));
  }
  return response;
}

}  // namespace describe_user_scram_credentials_api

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

std::vector<Handler> login_apis() {
  return {make_handler(&api_versions_api::handle, all_listeners),
          make_handler(&sasl_handshake_api::handle, all_listeners),
          make_handler(&sasl_authenticate_api::handle, all_listeners),
          make_handler(&describe_user_scram_credentials_api::handle),
          make_handler(&alter_user_scram_credentials_api::handle)};
}

}  // namespace twinlog::engine
