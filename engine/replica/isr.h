#pragma once

#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// What a partition's leader should ask for, if anything. Followers that have not caught up since `time`
// leave, and so does a leader whose disk fails while another could lead.
std::optional<InSyncChange> in_sync_change(const Partition& partition, Instant time);

// Stores those changes for the partitions that this broker leads, at once when `due` is notified. Never
// returns.
Task<> keep_in_sync(Metadata& metadata, Partitions& partitions, io::Event& due);

}  // namespace twinlog::engine
