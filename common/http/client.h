#pragma once

// The program's one HTTP client. Each request has a connection of its own. It follows no redirect and uses
// no proxy. A response of any status is returned. Failures throw ErrorKind::connection or
// ErrorKind::malformed, with a text that holds neither the path nor a header.

#include <functional>
#include <memory>
#include <mutex>

#include "common/base/clock.h"
#include "common/http/message.h"
#include "common/security/tls.h"

namespace twinlog::http {

struct Limits {
  Duration connect{10'000};
  Duration response{10'000};  // From then until the last byte, TLS's handshake included.
  std::size_t body_size = 1 << 20;
};

// Thread-safe.
class Client {
 public:
  // Opens the stores that `tls` names. Throws ErrorKind::setting.
  explicit Client(security::TlsSettings tls = {}, Limits limits = {});

  // On the current loop.
  Task<Response> send(Request request);
  // The same, blocking a thread that has no loop.
  Response send_and_wait(Request request);

 private:
  security::TlsContext& tls();

  security::TlsSettings settings_;
  Limits limits_;
  std::once_flag opened_;  // The system's authorities are slow to load, and plain HTTP needs none.
  std::unique_ptr<security::TlsContext> tls_;
};

// One request over a stream that the caller has opened, such as a Unix socket.
Task<Response> exchange(std::shared_ptr<io::Stream> stream, const Request& request, Limits limits);
// The same for a response without an end or a timeout. `take` gets the body, piece by piece.
Task<> follow(io::Stream& stream, const Request& request, const std::function<void(std::string_view)>& take);

}  // namespace twinlog::http
