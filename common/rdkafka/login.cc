#include "common/rdkafka/login.h"

#include <librdkafka/rdkafka.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "common/base/log.h"
#include "common/security/scram.h"

namespace twinlog::rdkafka {

using security::Mechanism;

Login::Login(const client::SiteSettings& site)
    : settings_(site.security), credentials_(&login::Credentials::of(settings_)) {
  const auto& sasl = settings_.sasl;
  if (sasl && (sasl->mechanism == Mechanism::aws_msk_iam || security::scram_number(sasl->mechanism)))
    relay_ = std::make_unique<Relay>(site);
}

Login::~Login() {
  for (const int file : files_) ::close(file);
}

void Login::add_to(Config& config) {
  if (relay_) return;
  config["security.protocol"] =
      fmt::format("{}{}", settings_.sasl ? "sasl_" : "", settings_.tls ? "ssl" : "plaintext");
  if (settings_.tls) add_tls(config);
  if (settings_.sasl) add_sasl(config);
}

// Only from a file does librdkafka 2.0 take a whole chain, or an authority that is not a root.
std::string Login::as_file(std::string_view text) {
  const int file = ::memfd_create("certificates", MFD_CLOEXEC);
  if (file >= 0) files_.push_back(file);
  if (file < 0 || ::write(file, text.data(), text.size()) != std::ssize(text)) {
    throw Error("cannot pass certificates to librdkafka: {}", std::generic_category().message(errno));
  }
  return fmt::format("/proc/self/fd/{}", file);
}

void Login::add_tls(Config& config) {
  generation_ = credentials_->tls()->generation();
  const security::TlsMaterial material = credentials_->tls()->material();
  config["ssl.endpoint.identification.algorithm"] = settings_.tls->checks_host_name ? "https" : "none";
  if (!material.authorities.empty()) config["ssl.ca.location"] = as_file(material.authorities);
  if (!material.ciphers.empty()) config["ssl.cipher.suites"] = material.ciphers;
  if (material.key.empty()) return;
  config["ssl.certificate.location"] = as_file(material.chain);
  config["ssl.key.pem"] = material.key;
}

void Login::add_sasl(Config& config) const {
  const security::SaslSettings& sasl = *settings_.sasl;
  config["sasl.mechanisms"] = name(sasl.mechanism);
  if (sasl.mechanism == Mechanism::gssapi) {
    config["sasl.kerberos.service.name"] = sasl.kerberos.service;
    config["sasl.kerberos.min.time.before.relogin"] =
        "0";  // Never run kinit: open_socket() gets the tickets.
    if (!sasl.kerberos.principal.empty()) config["sasl.kerberos.principal"] = sasl.kerberos.principal;
  } else if (sasl.mechanism != Mechanism::oauthbearer) {
    config["sasl.username"] = sasl.username;
    config["sasl.password"] = sasl.password;
  }
}

bool Login::outdated() const {
  return !relay_ && settings_.tls && credentials_->tls()->generation() != generation_;
}

std::string Login::cure_for(std::string_view reason) {
  if (reason.find("No worthy mechs") == std::string_view::npos) return {};
  return "; install Cyrus SASL's GSSAPI module (libsasl2-modules-gssapi-mit)";
}

void Login::refresh_token(rd_kafka_t* client) const {
  try {
    const login::Token token = credentials_->tokens()->token();
    std::vector<const char*> extensions;
    for (const auto& [name, value] : credentials_->tokens()->extensions()) {
      extensions.insert(extensions.end(), {name.c_str(), value.c_str()});
    }
    std::array<char, 512> reason{};
    if (rd_kafka_oauthbearer_set_token(client, token.value.c_str(), epoch_ms(token.expires_at), "twinlog",
                                       extensions.data(), extensions.size(), reason.data(),
                                       reason.size()) != 0) {
      throw Error("{}", reason.data());
    }
  } catch (const Error& failure) {
    rd_kafka_oauthbearer_set_token_failure(client, failure.what());
  }
}

// Each broker has a thread, which opens its socket and then logs in with that thread's Kerberos tickets.
int Login::open_socket(int domain, int type, int protocol) const {
  try {
    if (security::Tickets* tickets = credentials_->tickets()) tickets->adopt();
  } catch (const Error& failure) {
    log::trouble("tickets of " + settings_.sasl->kerberos.principal, failure.what());
  }
  return ::socket(domain, type | SOCK_CLOEXEC, protocol);
}

}  // namespace twinlog::rdkafka
