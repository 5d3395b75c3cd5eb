#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/base/address.h"
#include "common/security/settings.h"
#include "console/http/message.h"

namespace twinlog::console {

// Serves requests on threads of its own, until it is destroyed.
class HttpServer {
 public:
  static constexpr int most_threads = 32;
  static constexpr std::size_t largest_body = 64 << 10;

  // Any Error that it throws is sent as JSON, and is the request's fault unless it is a Rejection.
  using Handler = std::function<Response(const Request&)>;

  // Takes the port, so that clients queue from now on. Throws Error.
  HttpServer(const Address& address, const std::optional<security::TlsSettings>& tls);
  // Waits for the handlers under way.
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  void serve(Handler handler);
  [[nodiscard]] bool is_loopback() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::console
