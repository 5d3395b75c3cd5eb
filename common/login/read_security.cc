#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "common/login/credentials.h"
#include "common/login/read_security.h"
#include "common/properties/credential_path.h"
#include "common/properties/properties.h"
#include "common/properties/values.h"
#include "common/security/errors.h"
#include "common/security/jaas.h"
#include "common/security/keys.h"

namespace twinlog::login {
namespace {

using security::value_of;

constexpr const char* jaas_key = "sasl.jaas.config";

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

security::LoginModule read_module(const Properties& keys) {
  std::string text = value_of(keys, {jaas_key});
  const std::string file = text.empty() ? jaas_file() : "";
  if (text.empty() && file.empty())
    throw Error("a SASL protocol needs this key, with a login module and its options");
  const std::vector<security::LoginModule> modules =
      file.empty() ? security::parse_jaas(text)
                   : security::parse_jaas_file(properties::read_file(file), "KafkaClient");
  if (modules.size() != 1) throw Error("there must be exactly one login module");
  return modules.front();
}

void require_module(const security::LoginModule& module, Mechanism mechanism,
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

std::string required_option(const security::LoginModule& module, const char* option) {
  std::string value = value_of(module.options, {option});
  if (value.empty()) throw Error("the login module needs {}=\"...\"", option);
  return value;
}

bool is_true(const Properties& keys, const char* key) {
  return properties::parse_boolean(value_of(keys, {key})).value_or(false);
}

security::KerberosSettings read_kerberos(const Properties& keys, const security::LoginModule& module,
                                         std::vector<Problem>& problems) {
  security::KerberosSettings kerberos{.service = value_of(keys, {"sasl.kerberos.service.name"}),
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

SaslSettings read_sasl_settings(const Properties& properties, std::vector<Problem>& problems) {
  check_classes(properties, problems);
  const std::string stated = value_of(properties, {"sasl.mechanism"});
  const std::optional<Mechanism> mechanism =
      stated.empty() ? Mechanism::gssapi : security::parse_mechanism(stated);
  if (!mechanism || mechanism == Mechanism::aws_msk_iam) {
    problems.push_back(
        {"sasl.mechanism", fmt::format("Twinlog has no equivalent of {}; use PLAIN, SCRAM-SHA-256, "
                                       "SCRAM-SHA-512, OAUTHBEARER or GSSAPI",
                                       stated)});
    return {};
  }
  SaslSettings sasl{.mechanism = *mechanism};
  try {
    const security::LoginModule module = read_module(properties);
    if (mechanism == Mechanism::gssapi) {
      require_module(module, *mechanism, {"Krb5"});
      sasl.kerberos = read_kerberos(properties, module, problems);
    } else if (mechanism == Mechanism::oauthbearer) {
      require_module(module, *mechanism, {"OAuthBearer"});
      sasl.keys = properties;
      std::erase_if(sasl.keys, [](const auto& entry) { return !entry.first.starts_with("sasl."); });
      sasl.options = module.options;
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

}  // namespace

ClientSecurity read_client_security(const Properties& properties, std::vector<Problem>& problems) {
  const std::size_t earlier_problems = problems.size();
  const std::string protocol = properties::lower_case(value_of(properties, {"security.protocol"}));
  ClientSecurity security;
  if (protocol == "ssl" || protocol == "sasl_ssl")
    security.tls = security::read_tls_settings(properties, security::Side::client, problems);
  if (protocol == "sasl_plaintext" || protocol == "sasl_ssl")
    security.sasl = read_sasl_settings(properties, problems);
  if (!security.tls && !security.sasl && !protocol.empty() && protocol != "plaintext") {
    problems.push_back({"security.protocol", "must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"});
  }
  if (problems.size() > earlier_problems) return security;
  try {
    Credentials::of(security);
  } catch (const SettingError& error) {
    problems.push_back({error.key(), error.what()});
  }
  return security;
}

}  // namespace twinlog::login
