#pragma once

#include <memory>
#include <vector>

#include "engine/replica/replica.h"

namespace twinlog::engine {

// Await these before a read, so that the loop does not wait for the disk. The replica may change meanwhile.

struct ColdRead {
  std::shared_ptr<Replica> replica;
  Offset from;
  std::int64_t max_bytes = 0;
};

// In order, until `max_bytes` have been read in all.
Task<> prefetch(const std::vector<ColdRead>& reads, std::int64_t max_bytes);
// For Partition::find_offset().
Task<> prefetch_search(Replica& replica, std::optional<Timestamp> time);

}  // namespace twinlog::engine
