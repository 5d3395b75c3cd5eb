#pragma once

#include "common/login/msk.h"
#include "common/login/oauth.h"
#include "common/security/kerberos.h"
#include "common/security/tls.h"

namespace twinlog::login {

// The opened stores, token and tickets behind some settings. Every client with those settings shares them,
// so a store is opened and a token is fetched once. Thread-safe.
class Credentials {
 public:
  // The result lasts as long as the process. Throws ErrorKind::setting.
  static Credentials& of(const ClientSecurity& settings);
  explicit Credentials(ClientSecurity settings);

  // Each is null unless the settings call for it.
  [[nodiscard]] security::TlsContext* tls() const { return tls_.get(); }
  [[nodiscard]] TokenSource* tokens() const { return tokens_.get(); }
  [[nodiscard]] security::Tickets* tickets() const { return tickets_.get(); }

  // The options that this login does not obey.
  [[nodiscard]] const std::vector<Problem>& warnings() const { return warnings_; }

  // A login to the broker at `host`. Null without SASL.
  [[nodiscard]] std::unique_ptr<SaslClient> start_login(const std::string& host) const;

 private:
  ClientSecurity settings_;
  std::unique_ptr<security::TlsContext> tls_;
  std::unique_ptr<TokenSource> tokens_;
  std::unique_ptr<MskIdentity> msk_;
  std::unique_ptr<security::Tickets> tickets_;
  std::vector<Problem> warnings_;
};

}  // namespace twinlog::login
