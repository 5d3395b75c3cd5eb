#pragma once

// The high watermarks of replicated partitions, kept so that a leader which starts alone can serve what it
// has.

#include <map>

#include "common/base/ids.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

using Watermarks = std::map<std::pair<Uuid, std::int32_t>, Offset>;  // By topic and partition.

// Empty if the file is missing or damaged, which only delays readers.
Watermarks read_watermarks(Disk& disk, const Path& directory);
// Logs a failure, for the same reason.
void write_watermarks(Disk& disk, const Path& directory, const Watermarks& watermarks);

}  // namespace twinlog::engine
