#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Until the result is dropped, no worker or command reaches B. Applications still do.
[[nodiscard]] std::vector<std::shared_ptr<void>> cut_target_off(World& world);
// `failback --force`, again until it succeeds.
Task<> force_failback(World& world);

}  // namespace twinlog::simulation
