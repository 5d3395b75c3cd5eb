#pragma once

#include "mirror/model/risk.h"
#include "mirror/ops/status/site_groups.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// The groups that have read on in the source's topics since those were failed over, and are further there
// than on the target. A consumer that assigns its own partitions is no member, so only its commits show it.
// Read the target's groups first, and then the source's.
Task<std::vector<Risk>> find_stray_commits(FlowContext& flow, const FlowSnapshot& snapshot,
                                           const SiteGroups& on_source, const SiteGroups& on_target);

}  // namespace twinlog::mirror
