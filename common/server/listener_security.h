#pragma once

#include <map>
#include <memory>

#include "common/security/sasl.h"
#include "common/security/tls.h"
#include "common/server/principal_rules.h"
#include "common/server/sasl_authenticator.h"
#include "common/server/settings.h"

namespace twinlog::server {

class OAuthLogin;

// How one listener proves itself and tells who its clients are.
struct ListenerSecurity {
  using Passwords = std::map<std::string, std::string>;

  std::shared_ptr<security::TlsContext> tls;  // Null without TLS.
  PrincipalRules principal_rules;
  // The enabled mechanisms, each with the users that its JAAS entry lists. Empty without SASL.
  std::map<security::Mechanism, Passwords> mechanisms;
  std::shared_ptr<OAuthLogin> oauth;  // Null unless OAUTHBEARER is enabled too.
};

// Reads the ssl.* and sasl.* keys, where those under "listener.name.<name>." win, and opens the stores.
// Adds every mistake to `errors`.
ListenerSecurity read_listener_security(const ListenerSettings& listener, const Properties& properties,
                                        std::vector<Problem>& errors);

// How this node logs in to another through such a listener: with the listener's own stores, and the username
// and password of its JAAS entry. Adds every mistake to `errors`.
security::ClientSecurity read_peer_security(const ListenerSettings& listener, const Properties& properties,
                                            std::vector<Problem>& errors);

// The SCRAM credentials that are kept outside the listener's settings.
using ScramStore =
    std::function<std::optional<security::ScramCredential>(security::Mechanism, const std::string& user)>;

// For SCRAM, a stored credential comes before a user of the JAAS entry.
SaslMechanisms make_sasl_mechanisms(const ListenerSecurity& security, const ScramStore& stored);

}  // namespace twinlog::server
