#include "mirror/import/strimzi_security.h"

#include <fmt/format.h>

#include <array>

namespace twinlog::mirror {
namespace {

// A member of `authentication`, and the option of Strimzi's OAuth client that it becomes.
using OAuthMember = std::pair<const char*, const char*>;

// clang-format off
constexpr auto oauth_texts = std::to_array<OAuthMember>({
    {"tokenEndpointUri", "token.endpoint.uri"}, {"clientId", "client.id"}, {"scope", "scope"},
    {"audience", "audience"}, {"username", "password.grant.username"}, {"grantType", "client.credentials.grant.type"},
    {"accessTokenLocation", "access.token.location"}, {"clientAssertionLocation", "client.assertion.location"},
    {"clientAssertionType", "client.assertion.type"}, {"accessTokenIsJwt", "access.token.is.jwt"},
    {"maxTokenExpirySeconds", "max.token.expiry.seconds"}, {"connectTimeoutSeconds", "connect.timeout.seconds"},
    {"readTimeoutSeconds", "read.timeout.seconds"}, {"httpRetries", "http.retries"},
    {"httpRetryPauseMs", "http.retry.pause.millis"}, {"includeAcceptHeader", "include.accept.header"},
});
constexpr auto oauth_secrets = std::to_array<OAuthMember>({
    {"clientSecret", "client.secret"}, {"accessToken", "access.token"}, {"refreshToken", "refresh.token"},
    {"clientAssertion", "client.assertion"},
});
// clang-format on

std::string secret_reference(Mapping secret, const std::string& member) {
  return fmt::format("${{{}:{}:{}}}", secret_provider, secret.text("secretName"), secret.text(member));
}

std::string jaas_line(const std::string& module, const ConnectKeys& options) {
  std::string line = fmt::format("org.apache.kafka.common.security.{}LoginModule required", module);
  for (const auto& [name, value] : options) {
    line += fmt::format(" {}=\"", name);
    for (const char letter : value)
      line += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    line += '"';
  }
  return line + ';';
}

// One certificate is named by its file, so that a renewed one is taken up.
ConnectKeys trust_keys(std::vector<Mapping> certificates, const std::string& path,
                       std::vector<std::string>& notes) {
  std::vector<std::string> references;
  for (Mapping& entry : certificates) {
    std::string file = entry.text("certificate");
    if (file.empty()) {
      file = "ca.crt";
      notes.push_back(
          fmt::format("{}: of the files that match '{}' in the secret {}, only ca.crt is trusted; add "
                      "any others",
                      path, entry.text("pattern"), entry.text("secretName")));
    }
    references.push_back(fmt::format("${{{}:{}:{}}}",
                                     certificates.size() == 1 ? secret_path_provider : secret_provider,
                                     entry.text("secretName"), file));
  }
  if (references.empty()) return {};
  return {{references.size() == 1 ? "ssl.truststore.location" : "ssl.truststore.certificates",
           fmt::to_string(fmt::join(references, " "))},
          {"ssl.truststore.type", "PEM"}};
}

ConnectKeys oauth_options(Mapping& login, const std::string& path, std::vector<std::string>& notes) {
  ConnectKeys options = trust_keys(login.list("tlsTrustedCertificates"), path, notes);
  for (const auto& [member, option] : oauth_texts) {
    if (login.has(member)) options[option] = login.text(member);
  }
  for (const auto& [member, option] : oauth_secrets) {
    if (login.has(member)) options[option] = secret_reference(login.mapping(member), "key");
  }
  if (login.has("passwordSecret"))
    options["password.grant.password"] = secret_reference(login.mapping("passwordSecret"), "password");
  if (login.is_true("disableTlsHostnameVerification")) options["ssl.endpoint.identification.algorithm"] = "";
  for (const auto& [name, value] : login.mapping("saslExtensions").all_texts())
    options["sasl.extension." + name] = value;
  ConnectKeys prefixed;
  for (const auto& [name, value] : options) prefixed["oauth." + name] = value;
  return prefixed;
}

ConnectKeys login_keys(Mapping& login, const std::string& path, std::vector<std::string>& notes) {
  const std::string type = login.text("type");
  if (type == "tls") {
    const Mapping pair = login.mapping("certificateAndKey");
    return {{"ssl.keystore.type", "PEM"},
            {"ssl.keystore.certificate.chain", secret_reference(pair, "certificate")},
            {"ssl.keystore.key", secret_reference(pair, "key")}};
  }
  if (type == "plain" || type == "scram-sha-256" || type == "scram-sha-512") {
    const ConnectKeys options{{"username", login.text("username")},
                              {"password", secret_reference(login.mapping("passwordSecret"), "password")}};
    return {{"sasl.mechanism", type == "plain" ? "PLAIN" : "SCRAM-SHA-" + type.substr(type.size() - 3)},
            {"sasl.jaas.config", jaas_line(type == "plain" ? "plain.Plain" : "scram.Scram", options)}};
  }
  if (type == "oauth") {
    return {{"sasl.mechanism", "OAUTHBEARER"},
            {"sasl.login.callback.handler.class",
             "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler"},
            {"sasl.jaas.config", jaas_line("oauthbearer.OAuthBearer", oauth_options(login, path, notes))}};
  }
  if (type == "custom") return login.mapping("config").all_texts();
  if (!login.members().empty())
    notes.push_back(fmt::format("{} has the unknown type '{}'; write its login by hand", path, type));
  return {};
}

}  // namespace

ConnectKeys read_strimzi_security(Mapping& cluster, const std::string& path,
                                  std::vector<std::string>& notes) {
  Mapping login = cluster.mapping("authentication");
  ConnectKeys keys = login_keys(login, path + ".authentication", notes);
  const bool has_sasl =
      login.text("type") == "custom" ? login.is_true("sasl") : keys.contains("sasl.mechanism");
  login.name_the_rest(path + ".authentication", notes);
  Mapping tls = cluster.mapping("tls");
  keys.merge(trust_keys(tls.list("trustedCertificates"), path + ".tls", notes));
  tls.name_the_rest(path + ".tls", notes);
  if (has_sasl || cluster.has("tls"))
    keys["security.protocol"] =
        fmt::format("{}{}", has_sasl ? "SASL_" : "", cluster.has("tls") ? "SSL" : "PLAINTEXT");
  return keys;
}

}  // namespace twinlog::mirror
