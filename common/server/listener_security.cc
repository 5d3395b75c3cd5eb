#include "common/server/listener_security.h"

#include <algorithm>

#include <limits>
#include "common/config/credential_path.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "common/security/jaas.h"
#include "common/security/scram.h"
#include "common/server/oauth_login.h"

namespace twinlog::server {
namespace {

using security::Mechanism;
using Passwords = ListenerSecurity::Passwords;

bool serves(const security::LoginModule& module, Mechanism mechanism) {
  return module.name.ends_with(mechanism == Mechanism::plain ? "PlainLoginModule" : "ScramLoginModule");
}

class SecurityReader {
 public:
  SecurityReader(const ListenerSettings& listener, const Properties& all, std::vector<Problem>& errors)
      : listener_(&listener), all_(&all), errors_(&errors), prefix_(key_prefix(listener)), own_(all) {
    // As in Kafka, a listener with SASL asks for certificates only if its own key says so.
    if (listener.sasl) own_.erase("ssl.client.auth");
    for (const auto& [key, value] : all) {
      if (key.starts_with(prefix_)) own_[key.substr(prefix_.size())] = value;
    }
  }

  ListenerSecurity read() {
    ListenerSecurity security;
    if (listener_->tls) read_tls(security);
    if (listener_->sasl) read_sasl(security);
    if (listener_->tls || listener_->sasl) refuse_class("principal.builder.class");
    return security;
  }

  security::ClientSecurity read_for_peers() {
    security::ClientSecurity security;
    if (listener_->tls) security.tls = read_peer_tls();
    if (listener_->sasl) security.sasl = read_peer_login();
    return security;
  }

 private:
  security::TlsSettings read_peer_tls() {
    std::vector<Problem> problems;
    const security::TlsSettings settings =
        security::read_tls_settings(own_, security::Side::client, problems);
    for (const Problem& problem : problems) complain(problem.key, problem.message);
    try {
      if (problems.empty()) const security::TlsContext opened{settings};
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::setting)) throw;
      complain(fault.key(), fault.what());
    }
    return settings;
  }

  security::SaslSettings read_peer_login() {
    const std::string key = listener_->of_controller ? "sasl.mechanism.controller.protocol"
                                                     : "sasl.mechanism.inter.broker.protocol";
    const std::vector<std::string> named =
        properties::parse_list(own_[key] + ',' + own_["sasl.enabled.mechanisms"]);
    const std::optional<Mechanism> mechanism = security::parse_mechanism(named.empty() ? "" : named.front());
    if (!mechanism || (mechanism != Mechanism::plain && !scram_number(*mechanism))) {
      complain(key, "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512");
      return {};
    }
    const std::string own_key = properties::lower_case(security::name(*mechanism)) + ".sasl.jaas.config";
    for (security::LoginModule& module : read_modules(own_key)) {
      if (serves(module, *mechanism) && module.options.contains("username"))
        return {*mechanism, module.options["username"], module.options["password"]};
    }
    complain(prefix_ + own_key,
             "must have the username and password with which this node logs in to the others");
    return {};
  }

  // Names the key as the user wrote it.
  void complain(const std::string& key, std::string reason) {
    Problem problem{all_->contains(prefix_ + key) ? prefix_ + key : key, std::move(reason)};
    if (std::ranges::count(*errors_, problem.key, &Problem::key) == 0) errors_->push_back(std::move(problem));
  }

  void refuse_class(const std::string& key) {
    const std::string& name = own_[key];
    if (name.empty() || name.starts_with("org.apache.kafka.")) return;
    complain(key, "Twinlog loads no Java classes: remove this key");
  }

  void read_tls(ListenerSecurity& security) {
    std::vector<Problem> problems;
    const security::TlsSettings settings =
        security::read_tls_settings(own_, security::Side::server, problems);
    for (const Problem& problem : problems) complain(problem.key, problem.message);
    try {
      if (problems.empty()) security.tls = std::make_shared<security::TlsContext>(settings);
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::setting)) throw;
      complain(fault.key(), fault.what());
    }
    // The system's CAs would accept any publicly issued certificate.
    if (settings.client_certificate != security::ClientCertificate::none && !settings.trust.given()) {
      complain("ssl.client.auth", "needs the authorities that sign clients: set ssl.truststore.location");
    }
    try {
      security.principal_rules = PrincipalRules{own_["ssl.principal.mapping.rules"]};
    } catch (const Error& fault) {
      complain("ssl.principal.mapping.rules", fault.what());
    }
  }

  void read_sasl(ListenerSecurity& security) {
    const std::string key = "sasl.enabled.mechanisms";
    const std::string cure = fmt::format(
        "must list one or more of PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 and OAUTHBEARER for the listener {}, "
        "and no others",
        listener_->name);
    const std::vector<std::string> names = properties::parse_list(own_[key]);
    if (names.empty()) complain(key, cure);
    for (const std::string& name : names) {
      const std::optional<Mechanism> mechanism = security::parse_mechanism(name);
      if (mechanism && (mechanism == Mechanism::plain || scram_number(*mechanism))) {
        security.mechanisms[*mechanism] = read_users(*mechanism);
      } else if (name == "OAUTHBEARER") {
        security.oauth = read_oauth();
      } else {
        complain(key, cure);
      }
    }
  }

  // The key under "listener.name.<name>.oauthbearer." wins, if there is one.
  std::string oauth_key(const std::string& name) {
    const std::string key = "sasl.oauthbearer." + name;
    return own_.contains("oauthbearer." + key) ? "oauthbearer." + key : key;
  }

  Duration read_oauth_time(const std::string& name, Duration unit, std::int64_t least, Duration fallback) {
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    const std::string key = oauth_key(name);
    if (own_[key].empty()) return fallback;
    const std::int64_t count = properties::parse_integer(own_[key]).value_or(-1);
    if (count < least || count > most)
      complain(key, fmt::format("must be a number from {} to {}", least, most));
    return std::clamp(count, least, most) * unit;
  }

  std::shared_ptr<OAuthLogin> read_oauth() {
    refuse_class("oauthbearer.sasl.server.callback.handler.class");
    TokenRules rules{properties::parse_list(own_[oauth_key("expected.audience")]),
                     own_[oauth_key("expected.issuer")]};
    if (const std::string& claim = own_[oauth_key("sub.claim.name")]; !claim.empty())
      rules.subject_claim = claim;
    rules.clock_skew = read_oauth_time("clock.skew.seconds", Duration{1000}, 0, rules.clock_skew);

    const std::string url_key = oauth_key("jwks.endpoint.url");
    JwksSettings jwks{own_[url_key]};
    jwks.refresh_interval =
        read_oauth_time("jwks.endpoint.refresh.ms", Duration{1}, 1, jwks.refresh_interval);
    const std::string jaas_key = "oauthbearer.sasl.jaas.config";
    std::vector<Problem> problems;
    for (const security::LoginModule& module : read_modules(jaas_key)) {
      if (module.name.ends_with("OAuthBearerLoginModule"))
        jwks.tls = security::read_tls_settings(module.options, security::Side::client, problems);
    }
    for (const Problem& problem : problems) complain(jaas_key, problem.key + ": " + problem.message);
    try {
      if (jwks.url.empty())
        throw Error("must name the identity provider's keys: unsigned tokens are never accepted");
      return std::make_shared<OAuthLogin>(std::move(jwks), std::move(rules));
    } catch (const Error& fault) {
      complain(fault.is(ErrorKind::setting) ? jaas_key : url_key, fault.what());
      return nullptr;
    }
  }

  Passwords read_users(Mechanism mechanism) {
    const std::string name = properties::lower_case(security::name(mechanism));
    refuse_class(name + ".sasl.server.callback.handler.class");
    const std::string own_key = name + ".sasl.jaas.config";
    Passwords users;
    for (const security::LoginModule& module : read_modules(own_key)) {
      if (!serves(module, mechanism)) continue;
      for (const auto& [option, password] : module.options) {
        if (option.starts_with("user_"))
          users.emplace(option.substr(std::string_view{"user_"}.size()), password);
      }
    }
    if (mechanism == Mechanism::plain && users.empty()) {
      complain(prefix_ + own_key,
               "must list the users of PLAIN: org.apache.kafka.common.security.plain.PlainLoginModule "
               "required user_<name>=\"<password>\";");
    }
    return users;
  }

  std::vector<security::LoginModule> read_modules(const std::string& own_key) {
    std::string key = own_key;
    for (const char* other : {"sasl.jaas.config", jaas_file_key}) {
      if (own_[key].empty()) key = other;
    }
    try {
      if (own_[key].empty()) return {};
      if (key != jaas_file_key) return security::parse_jaas(own_[key]);
      const std::string text = properties::read_file(properties::credential_path(own_[key]));
      const std::string own_section = properties::lower_case(listener_->name) + ".KafkaServer";
      return security::parse_jaas_file(
          text, text.find(own_section) == std::string::npos ? "KafkaServer" : own_section);
    } catch (const Error& fault) {
      complain(key, fault.what());
      return {};
    }
  }

  const ListenerSettings* listener_;
  const Properties* all_;
  std::vector<Problem>* errors_;
  std::string prefix_;
  Properties own_;
};

}  // namespace

ListenerSecurity read_listener_security(const ListenerSettings& listener, const Properties& properties,
                                        std::vector<Problem>& errors) {
  return SecurityReader{listener, properties, errors}.read();
}

security::ClientSecurity read_peer_security(const ListenerSettings& listener, const Properties& properties,
                                            std::vector<Problem>& errors) {
  return SecurityReader{listener, properties, errors}.read_for_peers();
}

}  // namespace twinlog::server
