#pragma once

#include "mirror/model/risk.h"
#include "mirror/ops/status/site_groups.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// The groups that have yet to read the source's copy of a topic that the target no longer has, as after it
// was rebuilt. No flow copies those records to it.
Task<std::vector<Risk>> find_unread_local_copies(FlowContext& flow, const FlowSnapshot& snapshot,
                                                 const SiteGroups& on_source);

}  // namespace twinlog::mirror
