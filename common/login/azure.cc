// Microsoft Entra, in the order of Azure's DefaultAzureCredential.

#include "common/base/json.h"
#include "common/config/credential_path.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/login/endpoint.h"
#include "common/login/environment.h"
#include "common/login/jwt.h"
#include "common/login/token_methods.h"
#include "common/security/crypto.h"

namespace twinlog::login {
namespace {

class AzureLogin {
 public:
  explicit AzureLogin(LoginOptions& options)
      : type_(properties::lower_case(options.text({"azureAuthType"}))),
        scope_(options.text({"sasl.oauthbearer.scope", "scope"})),
        client_id_(options.text({"clientId"}, variable("AZURE_CLIENT_ID"))) {
    if (!type_.empty() && type_ != "clientcertificate" && type_ != "environment" && type_ != "workload" &&
        type_ != "managed")
      throw setting_error(jaas_key,
                          "azureAuthType must be clientcertificate, environment, workload or managed");
    const std::string broker = first_broker(options);
    if (scope_.empty() && broker.empty())
      throw setting_error(
          jaas_key, R"(the login module needs scope="https://NAMESPACE.servicebus.windows.net/.default")");
    if (scope_.empty()) scope_ = fmt::format("https://{}/.default", broker);
    if (type_ == "managed") return;
    tenant_ = options.text({"tenantId"}, variable("AZURE_TENANT_ID"));
    entra_ = std::make_shared<http::Client>(options.endpoint_tls());
    if (type_ == "workload") return;
    certificate_ = options.text({"certificate"});
    if (certificate_.empty() && type_ != "clientcertificate")
      secret_ = options.text({"clientSecret"}, variable("AZURE_CLIENT_SECRET"));
    if (certificate_.empty()) certificate_ = variable("AZURE_CLIENT_CERTIFICATE_PATH");
    if (!certificate_.empty())
      certificate_password_ =
          options.text({"certificatePass"}, variable("AZURE_CLIENT_CERTIFICATE_PASSWORD"));
  }

  Token operator()() const {
    const std::string token_file = variable("AZURE_FEDERATED_TOKEN_FILE");
    if (type_ == "managed") return managed_token();
    if (!secret_.empty()) return entra_token({{"client_secret", secret_}});
    if (!certificate_.empty()) return asserted_token(certificate_assertion());
    if (!token_file.empty() && (type_.empty() || type_ == "workload"))
      return asserted_token(read_secret_file(token_file));
    if (type_.empty()) return managed_token();
    throw Error(ErrorKind::login, "azureAuthType={} needs {}", type_,
                type_ == "workload" ? "AZURE_FEDERATED_TOKEN_FILE" : "AZURE_CLIENT_SECRET or a certificate");
  }

 private:
  [[nodiscard]] std::string token_url() const {
    if (client_id_.empty() || tenant_.empty())
      throw Error(
          ErrorKind::login,
          "Entra needs a client and a tenant; set AZURE_CLIENT_ID and AZURE_TENANT_ID, or the options "
          "clientId and tenantId");
    std::string authority = variable("AZURE_AUTHORITY_HOST", "login.microsoftonline.com");
    if (authority.find("://") == std::string::npos) authority.insert(0, "https://");
    if (!authority.starts_with("https://"))
      throw Error(ErrorKind::login, "AZURE_AUTHORITY_HOST must be an https address");
    return joined_url(authority, fmt::format("/{}/oauth2/v2.0/token", http::percent_encode(tenant_)));
  }

  [[nodiscard]] Token entra_token(http::Fields form) const {
    form.insert(form.end(),
                {{"grant_type", "client_credentials"}, {"client_id", client_id_}, {"scope", scope_}});
    return parse_token_response(call_endpoint(*entra_, form_post(token_url(), form), "Entra at",
                                              "check the tenant, the client, its credentials and the scope"),
                                wall_now());
  }

  [[nodiscard]] Token asserted_token(const std::string& assertion) const {
    return entra_token({{"client_assertion_type", jwt_assertion_type}, {"client_assertion", assertion}});
  }

  [[nodiscard]] std::string certificate_assertion() const {
    const Timestamp now = wall_now();
    return sign_jwt({},
                    {{"aud", token_url()},
                     {"iss", client_id_},
                     {"sub", client_id_},
                     {"jti", to_base64_url(security::random_bytes(16))},
                     {"iat", epoch_seconds(now)},
                     {"exp", epoch_seconds(now + std::chrono::minutes{10})}},
                    {.store = properties::read_file(properties::credential_path(certificate_)),
                     .password = certificate_password_,
                     .names_certificate = true});
  }

  [[nodiscard]] Token managed_token() const {
    const bool is_app_service =
        !variable("IDENTITY_ENDPOINT").empty() && !variable("IDENTITY_HEADER").empty();
    http::Fields query{{"api-version", is_app_service ? "2019-08-01" : "2018-02-01"},
                       {"resource", scope_.substr(0, scope_.rfind("/.default"))}};
    if (!client_id_.empty()) query.emplace_back("client_id", client_id_);
    http::Request request{
        .url = variable("IDENTITY_ENDPOINT"),
        .headers = {{"Metadata", "true"}, {"X-IDENTITY-HEADER", variable("IDENTITY_HEADER")}}};
    if (!is_app_service) {
      request = {.url = joined_url(variable("AZURE_POD_IDENTITY_AUTHORITY_HOST", "http://169.254.169.254"),
                                   "/metadata/identity/oauth2/token"),
                 .headers = {{"Metadata", "true"}}};
    }
    request.url += '?' + http::encode_form(query);
    http::Client client{{}, metadata_limits};
    return parse_token_response(
        call_endpoint(client, request, "Azure's managed identity at",
                      "assign an identity to this machine; of several, name one with AZURE_CLIENT_ID"),
        wall_now());
  }

  std::string type_;
  std::string scope_;
  std::string client_id_;
  std::string tenant_;
  std::string secret_;
  std::string certificate_;
  std::string certificate_password_;
  std::shared_ptr<http::Client> entra_;
};

}  // namespace

TokenMethod azure_tokens(LoginOptions& options) { return {AzureLogin{options}}; }

}  // namespace twinlog::login
