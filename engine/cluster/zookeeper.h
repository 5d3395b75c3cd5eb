#pragma once

#include "engine/cluster/kv_metadata_store.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// It keeps everything under <root>/twinlog. Its calls throw FatalError if Apache Kafka's state is at the
// root. Make it on the loop.
std::unique_ptr<MetadataStore> open_zookeeper_store(const ClusterSettings& cluster, Duration session_timeout);

// Begins the store if it is empty: from the node's own metadata file, which is then put aside, or as a new
// cluster. Throws Error if it cannot be reached, and FatalError if it has lost the directories' cluster.
Task<> bootstrap_zookeeper(MetadataStore& store, NodeDirectories& directories);

}  // namespace twinlog::engine
