#pragma once

#include <memory>
#include <optional>

#include "common/config/problem.h"
#include "common/io/stream.h"
#include "common/security/settings.h"

struct ssl_ctx_st;

namespace twinlog::security {

// TLS over another stream, which it owns. File ranges are read and encrypted like any other bytes.
class TlsStream : public io::Stream {
 public:
  // Await it once, before any read or write. Throws ErrorKind::connection with the cause and cure.
  virtual Task<> handshake() = 0;
  // The subject of the peer's verified certificate, as in RFC 2253 ("CN=a,O=b"), if it showed one.
  [[nodiscard]] virtual std::optional<std::string> peer_subject() const = 0;
  // The host that the client meant to reach, by SNI. Empty if it named none.
  [[nodiscard]] virtual std::string server_name() const = 0;
};

// A context's stores and ciphers in the forms that other users of OpenSSL take. Each may be empty.
struct TlsMaterial {
  std::string key;          // PEM, not encrypted.
  std::string chain;        // PEM.
  std::string authorities;  // PEM, each marked as trusted whether or not it signed itself.
  std::string ciphers;      // For TLS 1.2.
};

// One side's keys and trust. When a store's file changes, later connections use the new contents; if those
// cannot be read, the old stay in force and the log says why. Thread-safe.
class TlsContext {
 public:
  // Throws ErrorKind::setting.
  explicit TlsContext(TlsSettings settings);
  ~TlsContext();

  // A client names the host that it meant to reach; a server names none.
  std::unique_ptr<TlsStream> wrap(std::unique_ptr<io::Stream> transport, const std::string& host = {});

  // Gives another library's context the same keys, trust and protocols.
  void configure(ssl_ctx_st* context);
  TlsMaterial material();
  // Grows each time that renewed stores are loaded.
  std::uint64_t generation();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::security
