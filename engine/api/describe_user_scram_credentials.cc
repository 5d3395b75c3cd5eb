#include "common/protocol/messages/describe_user_scram_credentials.h"

#include "engine/api/admin.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {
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
}  // namespace

Handler describe_user_scram_credentials_handler() {
  return make_handler(&describe_user_scram_credentials_api::handle);
}

}  // namespace twinlog::engine
