#pragma once

// Each returns a line for every fault. They do no I/O.

#include "common/io/watchdog.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::console {

inline constexpr Duration longest_healthy_silence{15'000};

// Whether a restart could help. It does not depend on any site.
std::string health_faults(const io::LoopDelay& silence);
// Whether the flows are running.
std::string readiness_faults(const mirror::StatusRegistry::Flows& flows, Instant now);

std::string gateway_faults(const mirror::StatusRegistry::Gateways& gateways);

}  // namespace twinlog::console
