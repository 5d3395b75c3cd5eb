#pragma once

// Records of failed-over topics that the source alone holds, and that a link's own progress does not show.

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

// Each gives risks that are named after their partitions, and none without the source.
// In partitions that never had a link, and in topics that both sites take for live.
Task<std::vector<Risk>> find_unrescued(FlowContext& flow, const FlowSnapshot& snapshot);
// The writes to the source that the reverse flow has found since the last rescue.
Task<std::vector<Risk>> find_strays_since_reversal(FlowContext& flow, const FlowSnapshot& snapshot);

}  // namespace twinlog::mirror
