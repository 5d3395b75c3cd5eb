#pragma once

#include <memory>
#include <vector>

#include "engine/log/disk.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {

// Opens the metadata of a cluster of one, from whichever of the folders holds it, or founds a new cluster in
// the first. Throws Error if the folders belong to another cluster or node, or the metadata is missing.
// REQUIRES: the folders exist and are locked.
std::unique_ptr<Metadata> open_standalone(Disk& disk, const std::vector<Path>& folders, Settings settings);

}  // namespace twinlog::engine
