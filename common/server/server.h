#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "common/io/scope.h"
#include "common/io/tcp.h"
#include "common/server/connection.h"

namespace twinlog::server {

// Listeners that speak Kafka's protocol, with TLS, SASL and connection limits. Destroy it after its loop's
// tasks have been abandoned.
class Server {
 public:
  // Takes the ports, so that clients queue from now on. Throws Error if one cannot be had, or a key store
  // cannot be opened.
  Server(io::Loop& loop, const std::vector<ListenerSettings>& listeners, const Properties& properties);

  // One more, with the first listener's security. Returns its index. Throws Error if the port cannot be had.
  std::size_t add_listener(io::Loop& loop, const ListenerSettings& listener);

  // Starts accepting on one listener, on the current loop. The limits of the first call hold for all
  // listeners together. They must outlive this, and may change.
  void serve(std::size_t listener, const ConnectionLimits& limits, const ScramStore& users,
             MakeHandler make_handler);

  [[nodiscard]] std::vector<Address> advertised() const;
  [[nodiscard]] std::int64_t connection_count() const { return quotas_ ? quotas_->size() : 0; }

 private:
  struct Acceptor {
    Acceptor(io::Loop& loop, const ListenerSettings& settings);

    io::Listener listener;
    Endpoint endpoint;
  };

  Task<> accept(Acceptor& acceptor);
  Task<> enforce_deadlines();

  std::deque<Acceptor> acceptors_;
  std::optional<ConnectionQuotas> quotas_;
  io::Scope tasks_;
};

}  // namespace twinlog::server
