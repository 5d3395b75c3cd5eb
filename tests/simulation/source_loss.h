#pragma once

// A source that loses the tails of its logs in a run of switches.

#include "mirror/ops/status/flow_status.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

// A loses power, the operator forces a failover, and A comes back.
Task<> fail_over_from_lost_source(World& world);
bool has_source_lost(const Model& model);
// With every topic back on A: a difference that such a loss has left, and that the reports conceal.
std::string find_concealed_loss(const World& world, const mirror::FlowStatus& status, bool is_identical);

}  // namespace twinlog::simulation
