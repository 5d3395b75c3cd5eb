#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "common/properties/credential_path.h"
#include "common/properties/properties.h"
#include "common/properties/values.h"
#include "common/security/errors.h"
#include "common/security/jaas.h"
#include "common/security/keys.h"

namespace twinlog::security {
namespace {

constexpr const char* jaas_key = "sasl.jaas.config";
constexpr const char* endpoint_key = "sasl.oauthbearer.token.endpoint.url";

// The file that a JVM started by Kafka's scripts would fall back on.
std::string jaas_file() {
  constexpr std::string_view option = "-Djava.security.auth.login.config=";
  const char* variable = std::getenv("KAFKA_OPTS");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  const std::string options = variable != nullptr ? variable : "";
  const std::size_t at = options.rfind(option);
  if (at == std::string::npos) return {};
  const std::size_t begin = at + option.size();
  return properties::credential_path(options.substr(begin, options.find(' ', begin) - begin));
}

LoginModule read_module(const Properties& keys) {
  std::string text = value_of(keys, {jaas_key});
  const std::string file = text.empty() ? jaas_file() : "";
  if (text.empty() && file.empty())
    throw Error("a SASL protocol needs this key, with a login module and its options");
  const std::vector<LoginModule> modules =
      file.empty() ? parse_jaas(text) : parse_jaas_file(properties::read_file(file), "KafkaClient");
  if (modules.size() != 1) throw Error("there must be exactly one login module");
  return modules.front();
}

void require_module(const LoginModule& module, Mechanism mechanism,
                    std::initializer_list<const char*> classes) {
  const auto is_module = [&](const char* name) {
    return module.name.ends_with(fmt::format(".{}LoginModule", name));
  };
  if (std::ranges::any_of(classes, is_module)) return;
  if (std::ranges::any_of(std::array{"Plain", "Scram", "OAuthBearer", "Krb5"}, is_module)) {
    throw Error("{} does not go with sasl.mechanism={}; change one of them", module.name, name(mechanism));
  }
  throw Error("Twinlog has no equivalent of the Java class {}; {} logs in with {}LoginModule", module.name,
              name(mechanism), *classes.begin());
}

std::string required_option(const LoginModule& module, const char* option) {
  std::string value = value_of(module.options, {option});
  if (value.empty()) throw Error("the login module needs {}=\"...\"", option);
  return value;
}

bool is_true(const Properties& keys, const char* key) {
  return properties::parse_boolean(value_of(keys, {key})).value_or(false);
}

OAuthSettings read_oauth(Properties keys, const LoginModule& module, std::vector<Problem>& problems) {
  keys.insert(module.options.begin(), module.options.end());
  // Each has a name as a key, as an option of Kafka's module, and as an option of Strimzi's.
  OAuthSettings oauth{
      .endpoint = value_of(keys, {endpoint_key, "oauth.token.endpoint.uri"}),
      .client_id =
          value_of(keys, {"sasl.oauthbearer.client.credentials.client.id", "clientId", "oauth.client.id"}),
      .client_secret = value_of(
          keys, {"sasl.oauthbearer.client.credentials.client.secret", "clientSecret", "oauth.client.secret"}),
      .scope = value_of(keys, {"sasl.oauthbearer.scope", "scope", "oauth.scope"}),
      .encodes_credentials = is_true(keys, "sasl.oauthbearer.header.urlencode")};

  Properties tls_keys;
  for (const auto& [option, value] : module.options) {
    if (option.starts_with("extension_")) oauth.extensions[option.substr(std::strlen("extension_"))] = value;
    tls_keys[option.starts_with("oauth.") ? option.substr(std::strlen("oauth.")) : option] = value;
  }
  std::vector<Problem> tls_problems;
  oauth.tls = read_tls_settings(tls_keys, Side::client, tls_problems);
  for (const Problem& problem : tls_problems)
    problems.push_back({jaas_key, problem.key + ": " + problem.message});

  if (oauth.endpoint.starts_with("file:")) return oauth;
  if (!oauth.endpoint.starts_with("https://") && !oauth.endpoint.starts_with("http://")) {
    problems.push_back(
        {endpoint_key, "OAUTHBEARER needs the token endpoint's https:, http: or file: address"});
  }
  if (oauth.client_id.empty() || oauth.client_secret.empty()) {
    throw Error(R"(the login module needs clientId="..." and clientSecret="...")");
  }
  return oauth;
}

KerberosSettings read_kerberos(const Properties& keys, const LoginModule& module,
                               std::vector<Problem>& problems) {
  KerberosSettings kerberos{.service = value_of(keys, {"sasl.kerberos.service.name"}),
                            .principal = value_of(module.options, {"principal"}),
                            .ticket_cache = value_of(module.options, {"ticketCache"})};
  if (kerberos.service.empty()) kerberos.service = value_of(module.options, {"serviceName"});
  if (kerberos.service.empty()) {
    problems.push_back(
        {"sasl.kerberos.service.name", "GSSAPI needs the brokers' service name, which is often kafka"});
  }
  if (!is_true(module.options, "useKeyTab")) {
    if (is_true(module.options, "useTicketCache")) return kerberos;
    throw Error("the login module needs useKeyTab=true or useTicketCache=true");
  }
  kerberos.principal = required_option(module, "principal");
  kerberos.keytab = properties::credential_path(required_option(module, "keyTab"));
  if (::access(kerberos.keytab.c_str(), R_OK) != 0) {
    throw Error("cannot read the keytab {}: {}", kerberos.keytab, std::generic_category().message(errno));
  }
  return kerberos;
}

void check_classes(const Properties& keys, std::vector<Problem>& problems) {
  constexpr std::array built_in{".OAuthBearerLoginCallbackHandler",
                                ".JaasClientOauthLoginCallbackHandler",
                                ".ClientCredentialsJwtRetriever",
                                ".DefaultJwtRetriever",
                                ".FileJwtRetriever",
                                ".SaslClientCallbackHandler"};
  for (const char* key : {"sasl.login.class", "sasl.login.callback.handler.class",
                          "sasl.client.callback.handler.class", "sasl.oauthbearer.jwt.retriever.class"}) {
    const std::string named = value_of(keys, {key});
    if (named.empty() ||
        std::ranges::any_of(built_in, [&](const char* name) { return named.ends_with(name); }))
      continue;
    problems.push_back(
        {key, fmt::format("Twinlog has no equivalent of the Java class {}; log in with a password, OAuth "
                          "client credentials, Kerberos or a client certificate",
                          named)});
  }
}

}  // namespace

SaslSettings read_sasl_settings(const Properties& properties, std::vector<Problem>& problems) {
  check_classes(properties, problems);
  const std::string stated = value_of(properties, {"sasl.mechanism"});
  const std::optional<Mechanism> mechanism = stated.empty() ? Mechanism::gssapi : parse_mechanism(stated);
  if (!mechanism) {
    problems.push_back(
        {"sasl.mechanism", fmt::format("Twinlog has no equivalent of {}; use PLAIN, SCRAM-SHA-256, "
                                       "SCRAM-SHA-512, OAUTHBEARER or GSSAPI",
                                       stated)});
    return {};
  }
  SaslSettings sasl{.mechanism = *mechanism};
  try {
    const LoginModule module = read_module(properties);
    if (mechanism == Mechanism::gssapi) {
      require_module(module, *mechanism, {"Krb5"});
      sasl.kerberos = read_kerberos(properties, module, problems);
    } else if (mechanism == Mechanism::oauthbearer) {
      require_module(module, *mechanism, {"OAuthBearer"});
      sasl.oauth = read_oauth(properties, module, problems);
    } else {
      // Java takes the password from either module.
      require_module(module, *mechanism,
                     {mechanism == Mechanism::plain ? "Plain" : "Scram", "Plain", "Scram"});
      if (is_true(module.options, "tokenauth")) throw Error("Twinlog cannot log in with a delegation token");
      sasl.username = required_option(module, "username");
      sasl.password = required_option(module, "password");
    }
  } catch (const Error& error) {
    problems.push_back({jaas_key, error.what()});
  }
  return sasl;
}

}  // namespace twinlog::security
