#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Follows the runbook from A to B and back, while applications run on whichever site is live.
Task<> fail_over_and_back(World& world);

}  // namespace twinlog::simulation
