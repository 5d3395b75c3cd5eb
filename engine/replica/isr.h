#pragma once

#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// The ISR shrink or expansion that the leader should request, if any. It removes followers that have not
// caught up since `time`, and the leader itself if its disk fails while another replica could lead.
std::optional<IsrChange> propose_isr_change(const Partition& partition, Instant time);

// Stores those changes for the partitions that this broker leads, at once when `due` is notified. Never
// returns.
Task<> maintain_isr(Metadata& metadata, Partitions& partitions, io::Event& due);

}  // namespace twinlog::engine
