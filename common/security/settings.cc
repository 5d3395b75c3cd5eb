#include "common/security/settings.h"

#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "common/config/credential_path.h"
#include "common/config/values.h"
#include "common/security/keys.h"

namespace twinlog::security {
namespace {

using properties::lower_case;

constexpr std::array<std::string_view, 6> mechanism_names{"PLAIN",       "SCRAM-SHA-256", "SCRAM-SHA-512",
                                                          "OAUTHBEARER", "GSSAPI",        "AWS_MSK_IAM"};

void check_store(const Store& store, const Properties& keys, const std::string& prefix,
                 std::vector<Problem>& problems) {
  const std::string type_key = prefix + ".type";
  const std::string type = lower_case(value_of(keys, {type_key.c_str()}));
  if (store.given() && !type.empty() && type != "jks" && type != "pkcs12" && type != "pem") {
    problems.push_back(
        {type_key, "Twinlog reads JKS, PKCS12 and PEM; convert the store with keytool -importkeystore"});
  }
  if (!store.location.empty() && !store.pem.empty()) {
    problems.push_back({prefix + ".location", "the store is also given inline; keep only one of the two"});
  }
}

void read_protocols(const Properties& keys, TlsSettings& tls, std::vector<Problem>& problems) {
  const std::vector<std::string> versions =
      properties::parse_list(lower_case(value_of(keys, {"ssl.enabled.protocols"})));
  if (!versions.empty()) {
    tls.allows_tls_1_2 = std::ranges::count(versions, "tlsv1.2") > 0;
    tls.allows_tls_1_3 = std::ranges::count(versions, "tlsv1.3") > 0;
  }
  if (!tls.allows_tls_1_2 && !tls.allows_tls_1_3) {
    problems.push_back({"ssl.enabled.protocols", "the list must hold TLSv1.2 or TLSv1.3"});
  }
  const std::vector<std::string> suites = properties::parse_list(value_of(keys, {"ssl.cipher.suites"}));
  std::ranges::copy_if(suites, std::back_inserter(tls.cipher_suites), [](const std::string& suite) {
    return std::string_view{OPENSSL_cipher_name(suite.c_str())} != "(NONE)";
  });
  if (!suites.empty() && tls.cipher_suites.empty()) {
    problems.push_back(
        {"ssl.cipher.suites", "none of these is known; use names such as TLS_AES_256_GCM_SHA384"});
  }
}

void read_client_keys(const Properties& keys, TlsSettings& tls, std::vector<Problem>& problems) {
  if (lower_case(value_of(keys, {"ssl.protocol"})) == "tlsv1.2" && tls.allows_tls_1_2)
    tls.allows_tls_1_3 = false;
  const auto found = keys.find("ssl.endpoint.identification.algorithm");
  if (found == keys.end()) return;
  const std::string algorithm = lower_case(found->second);
  tls.checks_host_name = !algorithm.empty();
  if (!algorithm.empty() && algorithm != "https") {
    problems.push_back(
        {found->first, "must be https, or nothing at all (no quotes) to leave host names unchecked"});
  }
}

void read_server_keys(const Properties& keys, TlsSettings& tls, std::vector<Problem>& problems) {
  const std::string wanted = lower_case(value_of(keys, {"ssl.client.auth"}));
  if (wanted == "required") {
    tls.client_certificate = ClientCertificate::required;
  } else if (wanted == "requested") {
    tls.client_certificate = ClientCertificate::requested;
  } else if (!wanted.empty() && wanted != "none") {
    problems.push_back({"ssl.client.auth", "must be required, requested or none"});
  }
  if (!tls.keys.given()) problems.push_back({"ssl.keystore.location", "a TLS listener needs a key store"});
}

}  // namespace

std::string_view name(Mechanism mechanism) { return mechanism_names.at(static_cast<std::size_t>(mechanism)); }

std::optional<Mechanism> parse_mechanism(std::string_view text) {
  const auto* found = std::ranges::find(mechanism_names, text);
  if (found == mechanism_names.end()) return std::nullopt;
  return static_cast<Mechanism>(found - mechanism_names.begin());
}

TlsSettings read_tls_settings(const Properties& properties, Side side, std::vector<Problem>& problems) {
  const auto text = [&](const char* key) { return value_of(properties, {key}); };
  const auto file = [&](const char* key) { return properties::credential_path(text(key)); };
  TlsSettings tls{.side = side,
                  .keys = {.location = file("ssl.keystore.location"),
                           .password = text("ssl.keystore.password"),
                           .pem = text("ssl.keystore.key") + text("ssl.keystore.certificate.chain")},
                  .key_password = value_of(properties, {"ssl.key.password", "ssl.keystore.password"}),
                  .trust = {.location = file("ssl.truststore.location"),
                            .password = text("ssl.truststore.password"),
                            .pem = text("ssl.truststore.certificates")}};
  check_store(tls.keys, properties, "ssl.keystore", problems);
  check_store(tls.trust, properties, "ssl.truststore", problems);
  read_protocols(properties, tls, problems);
  (side == Side::client ? read_client_keys : read_server_keys)(properties, tls, problems);
  if (const std::string factory = text("ssl.engine.factory.class");
      !factory.empty() && !factory.ends_with(".DefaultSslEngineFactory")) {
    problems.push_back(
        {"ssl.engine.factory.class",
         fmt::format("Twinlog has no equivalent of the Java class {}; use key and trust stores", factory)});
  }
  return tls;
}

}  // namespace twinlog::security
