#pragma once

// What Kafka's ssl.* and sasl.* keys mean. All of it may hold secrets.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "common/config/problem.h"

namespace twinlog::security {

using Properties = std::map<std::string, std::string>;

// A JKS, PKCS12 or PEM file, or PEM text. With neither, there is no store.
struct Store {
  std::string location;
  std::string password;
  std::string pem;

  [[nodiscard]] bool given() const { return !location.empty() || !pem.empty(); }
  friend bool operator==(const Store&, const Store&) = default;
};

enum class Side : bool { client, server };
enum class ClientCertificate : std::uint8_t { none, requested, required };

struct TlsSettings {
  Side side = Side::client;
  Store keys;
  std::string key_password;
  Store trust;  // Without one, the system's authorities are trusted.
  bool checks_host_name = true;
  ClientCertificate client_certificate = ClientCertificate::none;
  bool allows_tls_1_2 = true;
  bool allows_tls_1_3 = true;
  std::vector<std::string> cipher_suites;  // By their standard names. Empty for OpenSSL's choice.

  friend bool operator==(const TlsSettings&, const TlsSettings&) = default;
};

enum class Mechanism : std::uint8_t { plain, scram_sha_256, scram_sha_512, oauthbearer, gssapi, aws_msk_iam };

// As on the wire: "SCRAM-SHA-256".
std::string_view name(Mechanism mechanism);
std::optional<Mechanism> parse_mechanism(std::string_view text);

struct KerberosSettings {
  std::string service;
  std::string principal;
  std::string keytab;        // Without one, tickets come from a cache that something else keeps fresh.
  std::string ticket_cache;  // Empty for the user's default.

  friend bool operator==(const KerberosSettings&, const KerberosSettings&) = default;
};

struct SaslSettings {
  Mechanism mechanism = Mechanism::plain;
  std::string username;
  std::string password;
  Properties keys;     // For a token or a signature: the sasl.* keys,
  Properties options;  // and the options of the login module.
  KerberosSettings kerberos;

  friend bool operator==(const SaslSettings&, const SaslSettings&) = default;
};

struct ClientSecurity {
  std::optional<TlsSettings> tls;
  std::optional<SaslSettings> sasl;

  friend bool operator==(const ClientSecurity&, const ClientSecurity&) = default;
};

// Reads the ssl.* keys of a client or of one listener, without opening any store.
TlsSettings read_tls_settings(const Properties& properties, Side side, std::vector<Problem>& problems);

}  // namespace twinlog::security
