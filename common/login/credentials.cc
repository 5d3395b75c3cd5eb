#include "common/login/credentials.h"

#include <list>

namespace twinlog::login {

Credentials& Credentials::of(const ClientSecurity& settings) {
  static std::mutex mutex;
  // Never destroyed, because OpenSSL may have cleaned up by then.
  static std::list<Credentials>& known = *new std::list<Credentials>;
  const std::scoped_lock lock{mutex};
  for (Credentials& credentials : known) {
    if (credentials.settings_ == settings) return credentials;
  }
  return known.emplace_back(settings);
}

Credentials::Credentials(ClientSecurity settings) : settings_(std::move(settings)) {
  if (settings_.tls) tls_ = std::make_unique<security::TlsContext>(*settings_.tls);
  if (!settings_.sasl) return;
  const SaslSettings& sasl = *settings_.sasl;
  LoginOptions options{sasl};
  if (sasl.mechanism == Mechanism::oauthbearer) tokens_ = std::make_unique<TokenSource>(options);
  if (sasl.mechanism == Mechanism::aws_msk_iam) msk_ = std::make_unique<MskIdentity>(options);
  warnings_ = options.unread();
  if (sasl.mechanism == Mechanism::gssapi) tickets_ = std::make_unique<security::Tickets>(sasl.kerberos);
}

std::unique_ptr<SaslClient> Credentials::start_login(const std::string& host) const {
  if (!settings_.sasl) return nullptr;
  if (tokens_) return make_oauth_client(*tokens_);
  if (msk_) return make_msk_client(*msk_, host);
  if (tickets_) return security::make_gssapi_client(*tickets_, host);
  const SaslSettings& sasl = *settings_.sasl;
  if (sasl.mechanism == Mechanism::plain) return security::make_plain_client(sasl.username, sasl.password);
  return security::make_scram_client(sasl.mechanism, sasl.username, sasl.password);
}

}  // namespace twinlog::login
