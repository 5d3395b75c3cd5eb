#pragma once

// From a fetch response to batches, within the memory budget.

#include <vector>

#include "mirror/pipeline/batch_link.h"

namespace twinlog::mirror {

// One link's part of a response.
struct FetchedPart {
  BatchLinkPointer link;
  const protocol::FetchResponse::Partition* fetched = nullptr;
  SourceOffset from;
  Forwarded forwarded;
  MemoryBudget::Share memory;

  // Whether the link still takes it. What was read for a broker that has stalled since is read again later.
  [[nodiscard]] bool is_wanted() const {
    return !link->window.is_ending() && link->fetch_offset == from && !link->target->memory->is_stalled;
  }
};

// Forwards the parts, the heavy ones on other threads. Returns the memory that was reserved for that.
Task<MemoryBudget::Share> forward_parts(std::vector<FetchedPart>& parts, std::size_t response_bytes,
                                        MemoryBudget& budget);

// Gives each part its target broker's share. A slice keeps the whole response alive, so only a broker that
// has most of it keeps slices; the others get copies. No broker's memory then waits for another broker.
void charge_parts(std::vector<FetchedPart>& parts, std::size_t response_bytes, MemoryBudget& budget,
                  Instant now);

}  // namespace twinlog::mirror
