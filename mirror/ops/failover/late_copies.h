#pragma once

// A worker that a forced failover has cut off may have a write on its way. On a compacted topic that would
// change the target's table alone. Each `link` here is a stopped reverse link that has progress.

#include "mirror/ops/failover/rescue.h"
#include "mirror/ops/failover/table_merge.h"

namespace twinlog::mirror {

// Whether such a write can still land.
bool may_get_late_copy(const FlowContext& out, const LinkSnapshot& link);

// Has the target refuse it from now on. Only a write raises a producer's epoch in a partition, so this
// repeats the last record, which leaves the table as it is. An empty partition gets the first of `to_rescue`,
// if that is set. REQUIRES: may_get_late_copy().
Task<> fence_out_late_copies(FlowContext& out, const LinkSnapshot& link, const RescueRanges* to_rescue);

// Shows the merge the target's records from this offset on.
Task<> find_late_copies(FlowContext& out, const LinkSnapshot& link, SourceOffset from, TableMerge& merge);

}  // namespace twinlog::mirror
