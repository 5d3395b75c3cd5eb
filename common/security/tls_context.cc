#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>

#include "common/base/log.h"
#include "common/config/properties.h"
#include "common/security/key_store.h"
#include "common/security/tls_stream.h"

namespace twinlog::security {
namespace {

struct StoreKeys {
  const char* location;
  const char* password;
  const char* pem;
};
constexpr StoreKeys key_store_keys{"ssl.keystore.location", "ssl.keystore.password", "ssl.keystore.key"};
constexpr StoreKeys trust_store_keys{"ssl.truststore.location", "ssl.truststore.password",
                                     "ssl.truststore.certificates"};

Error store_error(const Store& store, const StoreKeys& keys, std::string_view cause) {
  if (store.location.empty()) return setting_error(keys.pem, fmt::format("the inline PEM text: {}", cause));
  return setting_error(keys.location, fmt::format("{}: {}", store.location, cause));
}

StoreContents open_store(const Store& store, const StoreKeys& keys, const Passwords& passwords) {
  std::string bytes = store.pem;
  try {
    if (!store.location.empty()) bytes = properties::read_file(store.location);
  } catch (const Error& error) {
    throw setting_error(keys.location, error.what());
  }
  try {
    return parse_store(bytes, passwords);
  } catch (const Error& error) {
    if (error.is(ErrorKind::setting)) {
      const bool is_of_store = std::string_view{error.key()} == key_store_keys.password;
      throw setting_error(is_of_store ? keys.password : error.key(),
                          store_error(store, keys, error.what()).what());
    }
    throw store_error(store, keys, error.what());
  }
}

StoreContents open_key_store(const TlsSettings& settings) {
  if (!settings.keys.given()) return {};
  StoreContents contents = open_store(settings.keys, key_store_keys,
                                      {.store = settings.keys.password, .key = settings.key_password});
  // Clients often name their trust store here too, and Java then shows no certificate.
  if (!contents.key && settings.side == Side::client && settings.keys.pem.empty()) return {};
  if (!contents.key || contents.chain.empty()) {
    throw store_error(settings.keys, key_store_keys, "it must hold a private key and its certificate");
  }
  return contents;
}

std::vector<Certificate> open_trust_store(const Store& store) {
  if (!store.given()) return {};
  StoreContents contents = open_store(store, trust_store_keys, {.store = store.password, .opens_key = false});
  std::ranges::move(contents.chain, std::back_inserter(contents.others));
  if (contents.others.empty()) throw store_error(store, trust_store_keys, "it holds no certificate");
  return std::move(contents.others);
}

// OpenSSL names the suites of TLS 1.3 as the standard does, and sets them apart from the older ones.
std::string cipher_list(const TlsSettings& settings, bool tls_1_3) {
  std::string list;
  for (const std::string& suite : settings.cipher_suites) {
    const std::string native = OPENSSL_cipher_name(suite.c_str());
    if ((native == suite) == tls_1_3) list += (list.empty() ? "" : ":") + native;
  }
  return list;
}

void set_protocols(SSL_CTX* context, const TlsSettings& settings) {
  const std::string old_suites = cipher_list(settings, false);
  const std::string new_suites = cipher_list(settings, true);
  const bool any_suite = settings.cipher_suites.empty();
  const bool tls_1_2 = settings.allows_tls_1_2 && (any_suite || !old_suites.empty());
  const bool tls_1_3 = settings.allows_tls_1_3 && (any_suite || !new_suites.empty());
  SSL_CTX_set_min_proto_version(context, tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  if ((!tls_1_2 && !tls_1_3) ||
      (!old_suites.empty() && SSL_CTX_set_cipher_list(context, old_suites.c_str()) != 1) ||
      (!new_suites.empty() && SSL_CTX_set_ciphersuites(context, new_suites.c_str()) != 1)) {
    throw setting_error("ssl.cipher.suites", "none of these can be used with the enabled protocols");
  }
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
}

int verify_mode(const TlsSettings& settings) {
  if (settings.side == Side::client) return SSL_VERIFY_PEER;
  if (settings.client_certificate == ClientCertificate::none) return SSL_VERIFY_NONE;
  const bool required = settings.client_certificate == ClientCertificate::required;
  return SSL_VERIFY_PEER | (required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0);
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

// Differs whenever the file has been written or replaced.
std::string fingerprint(const std::string& path) {
  struct stat status{};
  if (path.empty() || ::stat(path.c_str(), &status) != 0) return "none ";
  return fmt::format("{} {} {}.{} ", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

// The stores' contents at one time.
struct Loaded {
  explicit Loaded(const TlsSettings& settings)
      : keys(open_key_store(settings)), authorities(open_trust_store(settings.trust)) {
    if (!context) throw Error("cannot set up TLS: {}", openssl_cause());
    configure(context.get(), settings);
  }

  void configure(SSL_CTX* target, const TlsSettings& settings) const {
    set_protocols(target, settings);
    SSL_CTX_set_verify(target, verify_mode(settings), nullptr);
    X509_STORE* trusted = SSL_CTX_get_cert_store(target);
    // As in Java, whatever is in the trust store is trusted, a root or not.
    X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
    if (authorities.empty()) SSL_CTX_set_default_verify_paths(target);
    for (const Certificate& authority : authorities) X509_STORE_add_cert(trusted, authority.get());
    if (!keys.key) return;
    bool usable = SSL_CTX_use_certificate(target, keys.chain.front().get()) == 1 &&
                  SSL_CTX_use_PrivateKey(target, keys.key.get()) == 1 &&
                  SSL_CTX_check_private_key(target) == 1;
    for (std::size_t index = 1; usable && index < keys.chain.size(); ++index) {
      usable = SSL_CTX_add1_chain_cert(target, keys.chain[index].get()) == 1;
    }
    if (!usable)
      throw store_error(settings.keys, key_store_keys, "its key cannot be used: " + openssl_cause());
  }

  StoreContents keys;
  std::vector<Certificate> authorities;
  Owned<SSL_CTX, SSL_CTX_free> context{SSL_CTX_new(TLS_method())};
};

}  // namespace

struct TlsContext::State {
  explicit State(TlsSettings tls) : settings(std::move(tls)), seen(files()), loaded(settings) {}

  [[nodiscard]] std::string files() const {
    return fingerprint(settings.keys.location) + fingerprint(settings.trust.location);
  }

  // Takes up renewed stores, and guards `loaded` and `generation` until the result is destroyed.
  std::unique_lock<std::mutex> current() {
    std::unique_lock lock{mutex};
    const std::string before = std::exchange(seen, files());
    if (before == seen) return lock;
    try {
      loaded = Loaded{settings};
      ++generation;
      log::info("loaded renewed TLS stores: {} {}", settings.keys.location, settings.trust.location);
    } catch (const Error& error) {
      if (!error.is(ErrorKind::setting)) throw;
      log::warning("{}: {}; the certificates loaded earlier stay in use", error.key(), error.what());
    }
    return lock;
  }

  const TlsSettings settings;
  std::mutex mutex;
  std::string seen;
  Loaded loaded;
  std::uint64_t generation = 0;
};

TlsContext::TlsContext(TlsSettings settings) : state_(std::make_unique<State>(std::move(settings))) {}
TlsContext::~TlsContext() = default;

std::unique_ptr<TlsStream> TlsContext::wrap(std::unique_ptr<io::Stream> transport, const std::string& host) {
  const auto lock = state_->current();
  Owned<SSL, SSL_free> session{SSL_new(state_->loaded.context.get())};
  if (!session) throw Error(ErrorKind::connection, "cannot start TLS: {}", openssl_cause());
  if (state_->settings.side == Side::server) {
    SSL_set_accept_state(session.get());
  } else {
    SSL_set_connect_state(session.get());
    if (!is_ip_address(host)) SSL_set_tlsext_host_name(session.get(), host.c_str());
    // OpenSSL takes an empty name to mean that none is checked.
    if (state_->settings.checks_host_name &&
        (host.empty() || SSL_set1_host(session.get(), host.c_str()) != 1)) {
      throw Error(ErrorKind::connection, "'{}' is not a name that a certificate can be checked against",
                  host);
    }
  }
  return make_tls_stream(std::move(session), std::move(transport));
}

void TlsContext::configure(SSL_CTX* context) {
  const auto lock = state_->current();
  state_->loaded.configure(context, state_->settings);
}

TlsMaterial TlsContext::material() {
  const auto lock = state_->current();
  const Loaded& loaded = state_->loaded;
  const Owned<BIO, BIO_free> text{BIO_new(BIO_s_mem())};
  TlsMaterial material{.ciphers = cipher_list(state_->settings, false)};
  if (loaded.keys.key)
    PEM_write_bio_PrivateKey(text.get(), loaded.keys.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  material.key = contents_of(text.get());
  for (const Certificate& certificate : loaded.keys.chain) PEM_write_bio_X509(text.get(), certificate.get());
  material.chain = contents_of(text.get());
  for (const Certificate& authority : loaded.authorities) {
    const Certificate marked{X509_dup(authority.get())};
    X509_add1_trust_object(marked.get(), OBJ_nid2obj(NID_server_auth));
    PEM_write_bio_X509_AUX(text.get(), marked.get());
  }
  material.authorities = contents_of(text.get());
  return material;
}

std::uint64_t TlsContext::generation() {
  const auto lock = state_->current();
  return state_->generation;
}

}  // namespace twinlog::security
