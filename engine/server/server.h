#pragma once

#include <list>
#include <vector>

#include "common/io/tcp.h"
#include "engine/api/broker.h"
#include "engine/server/connection_quotas.h"
#include "engine/server/endpoint.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {

// A node's listeners. Destroy it after its loop's tasks have been abandoned.
class Server {
 public:
  // Takes the ports, so that clients queue from now on. Throws Error if one cannot be had, or a key store
  // cannot be opened.
  Server(io::Loop& loop, const Settings& settings);

  // Starts accepting on the listeners with that role, on the current loop.
  void serve(Broker& broker, ListenerRole role);
  [[nodiscard]] std::vector<Address> advertised() const;
  [[nodiscard]] std::int64_t connection_count() const { return quotas_ ? quotas_->size() : 0; }

 private:
  struct Acceptor {
    Acceptor(io::Loop& loop, const ListenerSettings& settings);

    io::Listener listener;
    Endpoint endpoint;
  };

  Task<> accept(Acceptor& acceptor, Broker& broker);
  Task<> enforce_deadlines();

  std::list<Acceptor> acceptors_;
  std::optional<ConnectionQuotas> quotas_;
};

}  // namespace twinlog::engine
