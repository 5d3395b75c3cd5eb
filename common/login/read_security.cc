#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/config/credential_path.h"
#include "common/config/problem.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/login/credentials.h"
#include "common/login/environment.h"
#include "common/login/read_security.h"
#include "common/security/jaas.h"
#include "common/security/keys.h"

namespace twinlog::login {
namespace {

using security::value_of;

security::LoginModule read_module(const Properties& keys) {
  std::string text = value_of(keys, {jaas_key});
  const std::string file =
      text.empty() ? properties::credential_path(java_property("java.security.auth.login.config")) : "";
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
  if (std::ranges::any_of(std::array{"Plain", "Scram", "OAuthBearer", "Krb5", "IAM"}, is_module)) {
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
                                ".JwtBearerJwtRetriever",
                                ".IAMClientCallbackHandler",
                                ".OAuthBearerSaslClientCallbackHandler",
                                ".SaslClientCallbackHandler"};
  for (const char* key : {"sasl.login.class", "sasl.login.callback.handler.class",
                          "sasl.client.callback.handler.class", "sasl.oauthbearer.jwt.retriever.class"}) {
    const std::string named = value_of(keys, {key});
    // The key for a cloud stands in for a handler of the user's own.
    const bool is_replaced = std::string_view{key}.ends_with("handler.class") &&
                             !value_of(keys, {"sasl.oauthbearer.cloud"}).empty();
    if (named.empty() || is_replaced || !cloud_of_handler(named).empty() ||
        std::ranges::any_of(built_in, [&](const char* name) { return named.ends_with(name); }))
      continue;
    problems.push_back(
        {key, fmt::format("Twinlog has no equivalent of the Java class {}; if it gets a cloud's tokens, set "
                          "sasl.oauthbearer.cloud to aws, azure or google, and otherwise log in with a "
                          "password, OAuth, Kerberos or a client certificate",
                          named)});
  }
}

SaslSettings read_sasl_settings(const Properties& properties, std::vector<Problem>& problems) {
  check_classes(properties, problems);
  const std::string stated = value_of(properties, {"sasl.mechanism"});
  const std::optional<Mechanism> mechanism =
      stated.empty() ? Mechanism::gssapi : security::parse_mechanism(stated);
  if (!mechanism) {
    problems.push_back(
        {"sasl.mechanism", fmt::format("Twinlog has no equivalent of {}; use PLAIN, SCRAM-SHA-256, "
                                       "SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI",
                                       stated)});
    return {};
  }
  SaslSettings sasl{.mechanism = *mechanism, .keys = properties};
  std::erase_if(sasl.keys, [](const auto& entry) {
    return !entry.first.starts_with("sasl.") && entry.first != "bootstrap.servers";
  });
  try {
    const security::LoginModule module = read_module(properties);
    if (mechanism == Mechanism::gssapi) {
      require_module(module, *mechanism, {"Krb5"});
      sasl.kerberos = read_kerberos(properties, module, problems);
    } else if (mechanism == Mechanism::oauthbearer || mechanism == Mechanism::aws_msk_iam) {
      require_module(module, *mechanism, {mechanism == Mechanism::oauthbearer ? "OAuthBearer" : "IAM"});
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
    std::ranges::copy(Credentials::of(security).warnings(), std::back_inserter(problems));
  } catch (const Error& error) {
    if (!error.is(ErrorKind::setting)) throw;
    problems.push_back({error.key(), error.what()});
  }
  return security;
}

}  // namespace twinlog::login
