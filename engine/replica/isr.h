#pragma once

#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// What a partition's leader should ask for, if anything. Followers that have not caught up since `time`
// leave, and so does a leader whose disk fails while another could lead.
std::optional<IsrChange> propose_isr_change(const Partition& partition, Instant time);

// Stores those changes for the partitions that this broker leads, at once when `due` is notified. Never
// returns.
Task<> maintain_isr(Metadata& metadata, Partitions& partitions, io::Event& due);

}  // namespace twinlog::engine
