#pragma once

// No report is better than the truth. A command takes time, so each is held only to what was true from when
// it `began` until now.

#include "mirror/ops/verify/verify.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

void check_status(const World& world, const mirror::FlowStatus& status, Instant began);
void check_verify(const World& world, const mirror::VerifyReport& report, Instant began);

}  // namespace twinlog::simulation
