#pragma once

#include "engine/api/broker.h"
#include "engine/stats.h"

namespace twinlog::engine {

// On the node's loop. Throws ErrorKind::disk.
Stats gather_stats(const Broker& broker, std::int64_t connections);

}  // namespace twinlog::engine
