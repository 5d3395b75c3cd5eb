#pragma once

#include "common/io/stream.h"
#include "engine/api/broker.h"
#include "engine/server/connection_quotas.h"
#include "engine/server/endpoint.h"

namespace twinlog::engine {

// Handles one client's requests, one at a time and so in order, until either side ends the connection.
// Whatever goes wrong ends this connection only.
Task<> serve_connection(std::unique_ptr<io::Stream> stream, const Endpoint& endpoint, Broker& broker,
                        ConnectionQuotas& quotas);

}  // namespace twinlog::engine
