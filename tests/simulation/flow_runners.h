#pragma once

// Here a mirror::FlowRunner is a process on the host that made it. Nothing can block, so destroying one kills
// it.

#include "tests/simulation/runtime/process.h"

namespace twinlog::simulation {

// Caps the memory budget of flows that start from now on, so that a few records can exhaust it.
void limit_flow_memory(std::size_t bytes);
// Stops the host's flows cleanly, and waits for them.
Task<> stop_flows(const Host& host);

}  // namespace twinlog::simulation
