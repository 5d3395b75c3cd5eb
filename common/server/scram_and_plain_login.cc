// How a client logs in by SASL/SCRAM or SASL/PLAIN: where its credential comes from.

#include "common/security/scram.h"
#include "common/server/listener_security.h"
#include "common/server/oauth_login.h"

namespace twinlog::server {
namespace {

SaslExchange exchange_with(std::shared_ptr<security::SaslServer> server) {
  return [server = std::move(server)](std::string_view message) {
    std::string reply = server->step(message);
    return SaslStep{std::move(reply), server->user()};
  };
}

template <class Value>
std::optional<Value> look_up(const std::map<std::string, Value>& users, const std::string& user) {
  const auto found = users.find(user);
  return found == users.end() ? std::nullopt : std::optional{found->second};
}

std::function<SaslExchange()> plain_logins(const ListenerSecurity::Passwords& users) {
  const security::PasswordLookup lookup = [users = std::make_shared<ListenerSecurity::Passwords>(users)](
                                              const std::string& user) { return look_up(*users, user); };
  return [lookup] { return exchange_with(security::make_plain_server(lookup)); };
}

std::function<SaslExchange()> scram_logins(security::Mechanism mechanism,
                                           const ListenerSecurity::Passwords& users,
                                           const ScramStore& stored) {
  const auto listed = std::make_shared<std::map<std::string, security::ScramCredential>>();
  for (const auto& [user, password] : users)
    listed->emplace(user, security::make_scram_credential(mechanism, password));
  const security::ScramLookup lookup = [mechanism, listed, stored](const std::string& user) {
    const std::optional<security::ScramCredential> credential = stored(mechanism, user);
    return credential ? credential : look_up(*listed, user);
  };
  return [mechanism, lookup] { return exchange_with(security::make_scram_server(mechanism, lookup)); };
}

}  // namespace

SaslMechanisms make_sasl_mechanisms(const ListenerSecurity& security, const ScramStore& stored) {
  SaslMechanisms mechanisms;
  for (const auto& [mechanism, users] : security.mechanisms) {
    mechanisms.emplace(security::name(mechanism), mechanism == security::Mechanism::plain
                                                      ? plain_logins(users)
                                                      : scram_logins(mechanism, users, stored));
  }
  if (security.oauth) {
    mechanisms.emplace("OAUTHBEARER", [oauth = security.oauth]() -> SaslExchange {
      return std::bind_front(&OAuthLogin::step, oauth);
    });
  }
  return mechanisms;
}

}  // namespace twinlog::server
