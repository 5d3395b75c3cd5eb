#pragma once

#include "common/base/clock.h"
#include "mirror/state/slots.h"

namespace twinlog::mirror {

// What a worker may work on. Another may claim a slot at any time, so the lease lapses unless the worker
// keeps reading the state topic.
struct Lease {
  Slots slots;
  Instant until;
  Slots unclaimed;  // They are this worker's to take, but its claims are not stored yet.

  [[nodiscard]] bool holds(Instant now) const { return now < until; }
  [[nodiscard]] bool is_leader(Instant now) const { return holds(now) && slots.contains(leader_slot); }
};

}  // namespace twinlog::mirror
