#pragma once

#include <string>
#include <vector>

#include "common/client/cluster.h"

namespace twinlog::mirror {

enum class SiteRole : std::uint8_t { source, target };

// A connection carries one socket buffer's worth in each round trip, and a broker's setting overrides the
// system's tuning of that buffer. Says which setting caps the rate to or from a distant site, if any does.
Task<std::optional<std::string>> advise_on_buffers(client::Cluster& site, SiteRole role);

}  // namespace twinlog::mirror
