#pragma once

// A target that loses the tail of a partition in a run of switches.

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Of one copy that is not compacted. Returns when B is up again.
Task<> lose_tail_on_target(World& world);

}  // namespace twinlog::simulation
