#pragma once

#include "mirror/ops/failover/gateway_switch.h"

namespace twinlog::mirror {

// Throws Error, with all the reasons, while a link is stalled or paused.
Task<> check_links(FlowContext& flow, const FlowSnapshot& snapshot);

// The fences are lifted again if the switch fails.
Task<> fence_writers(Switch& steps, const Handover& handover);

// Returns when the workers have stopped the links of the chosen topics, or can send no more. It needs no
// source.
Task<FlowSnapshot> stop_links_by_force(Switch& steps, const Handover& handover);

// Waits for the writers to stop, fences them, and returns once the links have drained and are stopped. If no
// worker copies, this process does. Gateways stop their own clients, once the links have caught up.
// Throws Error if something blocks it, or when time is up.
Task<FlowSnapshot> drain(Switch& steps, const Handover& handover, GatewaySwitch& gateways, Instant deadline);

}  // namespace twinlog::mirror
