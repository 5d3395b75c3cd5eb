#pragma once

#include "mirror/sync/status_registry.h"

namespace twinlog::console {

// For `systemctl status`: this worker's links by state, and their lag.
std::string status_line(const mirror::StatusRegistry::Flows& flows, Instant now);

}  // namespace twinlog::console
