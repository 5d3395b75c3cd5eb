#pragma once

#include <string>
#include <vector>

#include "common/client/cluster.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

enum class SiteRole : std::uint8_t { source, target };

// A connection carries one socket buffer's worth in each round trip, and a broker's setting overrides the
// system's tuning of that buffer. Says which setting caps the rate to or from a distant site, if any does.
// A source's does not, unless the flow may not read ahead.
Task<std::optional<std::string>> advise_on_buffers(const FlowSettings& flow, client::Cluster& site,
                                                   SiteRole role);

}  // namespace twinlog::mirror
