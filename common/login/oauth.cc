#include "common/login/oauth.h"

#include "common/base/address.h"
#include "common/config/values.h"
#include "common/login/token_methods.h"

namespace twinlog::login {
namespace {

TokenMethod method_in(LoginOptions& options) {
  std::string cloud = properties::lower_case(options.text({"sasl.oauthbearer.cloud"}));
  for (const char* key : {"sasl.login.callback.handler.class", "sasl.client.callback.handler.class"}) {
    if (cloud.empty()) cloud = cloud_of_handler(options.text({key}));
  }
  if (cloud == "aws") return msk_tokens(options);
  if (cloud == "azure") return azure_tokens(options);
  return cloud == "google" ? google_tokens() : oauth_tokens(options);
}

class OAuthClient final : public SaslClient {
 public:
  explicit OAuthClient(TokenSource& tokens) : tokens_(&tokens) {}

  std::optional<std::string> step(std::string_view challenge) override {
    if (std::exchange(sent_, true)) {
      if (!challenge.empty())
        throw Error(ErrorKind::login, "the broker refuses the token: {:.200}", challenge);
      return std::nullopt;
    }
    std::string message = fmt::format("n,,\1auth=Bearer {}\1", tokens_->token().value);
    for (const auto& [name, value] : tokens_->extensions()) message += fmt::format("{}={}\1", name, value);
    return message + '\1';
  }

 private:
  TokenSource* tokens_;
  bool sent_ = false;
};

}  // namespace

std::string_view cloud_of_handler(std::string_view java_class) {
  if (java_class.ends_with(".IAMOAuthBearerLoginCallbackHandler")) return "aws";
  if (java_class.ends_with(".GcpLoginCallbackHandler")) return "google";
  const bool is_azure =
      java_class == "io.conduktor.kafka.security.oauthbearer.azure.AzureManagedIdentityCallbackHandler" ||
      (java_class.starts_with("com.azure.spring.") &&
       java_class.ends_with(".KafkaOAuth2AuthenticateCallbackHandler"));
  return is_azure ? "azure" : "";
}

std::string first_broker(LoginOptions& options) {
  const std::vector<std::string> servers = properties::parse_list(options.text({"bootstrap.servers"}));
  return servers.empty() ? "" : parse_address(servers.front()).value_or(Address{}).host;
}

TokenSource::TokenSource(LoginOptions& options) : TokenSource(options, method_in(options)) {}

TokenSource::TokenSource(LoginOptions& options, const TokenMethod& method)
    : tokens_(method.fetch, method.retries), extensions_(options.with_prefix("extension_")) {
  extensions_.merge(options.with_prefix("oauth.sasl.extension."));
}

std::unique_ptr<SaslClient> make_oauth_client(TokenSource& tokens) {
  return std::make_unique<OAuthClient>(tokens);
}

}  // namespace twinlog::login
