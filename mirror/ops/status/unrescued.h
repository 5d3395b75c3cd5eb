#pragma once

// Records of failed-over topics that the source alone holds, and that a link's own progress does not show.

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

using Unrescued = std::map<TopicPartition, Risk>;

// Each finds none without the source.
// In partitions that never had a link, and in those of a forced failback.
Task<Unrescued> find_unrescued(FlowContext& flow, const FlowSnapshot& snapshot);
// The writes to the source that the reverse flow has found since the last rescue.
Task<Unrescued> find_strays_since_reversal(FlowContext& flow, const FlowSnapshot& snapshot);

}  // namespace twinlog::mirror
