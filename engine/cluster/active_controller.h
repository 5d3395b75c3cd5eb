#pragma once

#include "engine/cluster/broker_heartbeats.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {

// Whenever the store says that this node leads, it fences brokers without heartbeats and elects leaders. It
// never returns.
Task<> run_active_controller(Metadata& metadata, MetadataStore& store, BrokerHeartbeats& sessions);

}  // namespace twinlog::engine
