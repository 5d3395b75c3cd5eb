#pragma once

#include "engine/metadata/metadata.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// Opens the metadata file in the node's directories, or bootstraps a new cluster there. Throws Error if they
// have been used and the file is missing.
Task<std::unique_ptr<MetadataStore>> open_local_metadata(NodeDirectories& directories);

// Begins `store` with what the node's file holds, unless it has begun, and then puts the file aside. Nobody
// may write to the file meanwhile. Throws Error if the file is still in force, and FatalError if that cannot
// be told or the store is another cluster's.
Task<> move_metadata(MetadataStore& file, MetadataStore& store, NodeDirectories& directories);

}  // namespace twinlog::engine
