// Google's managed Kafka, from the application default credentials.

#include <filesystem>

#include "common/base/json.h"
#include "common/login/endpoint.h"
#include "common/login/environment.h"
#include "common/login/json.h"
#include "common/login/jwt.h"
#include "common/login/token_methods.h"

namespace twinlog::login {
namespace {

constexpr const char* google_scope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* google_token_url = "https://oauth2.googleapis.com/token";

// The service's form of an access token, which only looks like a JWT.
Token for_managed_kafka(const std::string& response, const std::string& account) {
  const Timestamp now = wall_now();
  const Token access = parse_token_response(response, now, false);
  const std::string claims = write_object({{"exp", epoch_seconds(access.expires_at)},
                                           {"iat", epoch_seconds(now)},
                                           {"scope", "kafka"},
                                           {"sub", account}});
  const Json header{Json::Object{{"typ", "JWT"}, {"alg", "GOOG_OAUTH2_TOKEN"}}};
  return {fmt::format("{}.{}.{}", to_base64_url(header.dump()), to_base64_url(claims),
                      to_base64_url(access.value)),
          access.expires_at};
}

Token google_token_by_key(const std::string& path) {
  Properties key = read_members(read_secret_file(path));
  if (key["type"] != "service_account") {
    throw Error(
        ErrorKind::login,
        "{} is not a service account's key, and Twinlog reads no other kind; use one, or a machine's or a "
        "pod's own service account",
        path);
  }
  const Timestamp now = wall_now();
  const std::string assertion = sign_jwt({{"kid", key["private_key_id"]}},
                                         {{"iss", key["client_email"]},
                                          {"aud", google_token_url},
                                          {"scope", google_scope},
                                          {"iat", epoch_seconds(now)},
                                          {"exp", epoch_seconds(now + std::chrono::hours{1})}},
                                         {.store = key["private_key"]});
  const http::Request request = form_post(key.contains("token_uri") ? key["token_uri"] : google_token_url,
                                          {{"grant_type", jwt_bearer_grant}, {"assertion", assertion}});
  http::Client client;
  return for_managed_kafka(
      call_endpoint(client, request, "Google's token endpoint", "check the key, and this machine's clock"),
      key["client_email"]);
}

Token google_token_by_metadata() {
  http::Client client{{}, metadata_limits};
  const auto ask = [&](std::string_view what) {
    const std::string url = fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/{}",
                                        variable("GCE_METADATA_HOST", "metadata.google.internal"), what);
    return call_endpoint(client, {.url = url, .headers = {{"Metadata-Flavor", "Google"}}},
                         "GOOGLE_APPLICATION_CREDENTIALS is not set, and Google's metadata server",
                         "give this machine or pod a service account");
  };
  const std::string account = ask("email");
  return for_managed_kafka(ask("token?" + http::encode_form({{"scopes", google_scope}})), account);
}

Token google_token() {
  if (const std::string path = variable("GOOGLE_APPLICATION_CREDENTIALS"); !path.empty())
    return google_token_by_key(path);
  const std::string usual = variable("CLOUDSDK_CONFIG", variable("HOME") + "/.config/gcloud") +
                            "/application_default_credentials.json";
  std::error_code unreadable;
  return std::filesystem::exists(usual, unreadable) ? google_token_by_key(usual) : google_token_by_metadata();
}

}  // namespace

TokenMethod google_tokens() { return {google_token}; }

}  // namespace twinlog::login
