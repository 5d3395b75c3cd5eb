#pragma once

#include "common/server/connection_quotas.h"
#include "common/server/listener_security.h"
#include "common/server/session.h"

namespace twinlog::server {

// What the connections of one listener share.
struct Endpoint {
  std::string name;
  Address advertised;
  ListenerSecurity security;
  SaslMechanisms mechanisms;
  MakeHandler make_handler;
};

// Handles one client's requests, one at a time and so in order, until either side ends the connection.
// Whatever goes wrong ends this connection only.
Task<> serve_connection(std::unique_ptr<io::Stream> stream, const Endpoint& endpoint,
                        ConnectionQuotas& quotas);

}  // namespace twinlog::server
