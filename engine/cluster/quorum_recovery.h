#pragma once

#include "engine/metadata/metadata_image.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// The metadata for a cluster that starts again from one controller's copy, which may lack the latest changes.
// No replica counts as complete, and no epoch or producer id can be given out twice.
MetadataRecords records_after_recovery(const MetadataImage& image);

// Makes a stopped controller the only one, with its member's metadata. Returns the number of topics. Throws
// Error, having changed nothing.
std::size_t recover_quorum(NodeDirectories& directories, BrokerId node);

}  // namespace twinlog::engine
