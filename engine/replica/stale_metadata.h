#pragma once

#include "engine/metadata/metadata.h"
#include "engine/metadata/node_directories.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// Metadata that was restored from a backup is older than the brokers' logs. These bring it up to date, as
// far as this broker's logs tell.

// Moves leader epochs and producer ids past those in the logs, and keeps old settings from deleting records.
// Call it before the broker registers.
Task<> repair_stale_metadata(Metadata& metadata, Partitions& partitions);
// The same for the leader epochs of logs that are adopted or come online later. Never returns.
Task<> keep_repairing_leader_epochs(Metadata& metadata, const Partitions& partitions);
// Keeps NodeDirectories::seen_entry() up to date, once the metadata has been repaired. Never returns.
Task<> keep_recording_applied_entries(Metadata& metadata, NodeDirectories& directories);

}  // namespace twinlog::engine
