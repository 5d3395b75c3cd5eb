#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/io/stream.h"
#include "common/protocol/envelope.h"
#include "common/server/sasl_authenticator.h"

namespace twinlog::server {

// One client's connection, as its RequestHandler sees it.
struct Session {
  std::string host;    // The client's IP address.
  Address advertised;  // This server's address on the listener that it came through.
  std::string listener;
  std::string server_name;  // That the client gave in its TLS handshake.
  std::string principal = "User:ANONYMOUS";
  SaslAuthenticator authenticator;
  bool has_disconnected = false;  // While its request waits.
  bool awaits_login = false;      // For a handler that passes the login on to another server.
  std::function<void()> close;    // Ends the connection, from any task of its loop.

  // A handler sets this to throttle the client: the next request is not read until then.
  Instant muted_until;

  // A handler sets these. `takeover` gets the stream once the response has been sent. It needs
  // `expects_takeover` to be set before the handler first suspends, so that nothing is read ahead.
  bool expects_takeover = false;
  std::function<Task<>(io::Stream&)> takeover;

  [[nodiscard]] bool is_logged_in() const { return authenticator.established() && !awaits_login; }
};

// Serves the requests of one connection, one at a time.
class RequestHandler {
 public:
  virtual ~RequestHandler() = default;

  // With the versions that are served. Null for an API that is not.
  [[nodiscard]] virtual const protocol::Api* find_api(std::int16_t key) const = 0;
  // From the request's frame to the response's, which is empty if there is none to send. The server has
  // checked the API, its version and the login. Throwing Error closes the connection.
  virtual Task<Frame> handle(Bytes request, const protocol::RequestHeader& header) = 0;
};

// Called for each new connection. The session outlives the handler.
using MakeHandler = std::function<std::unique_ptr<RequestHandler>(Session&)>;

}  // namespace twinlog::server
