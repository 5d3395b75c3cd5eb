#pragma once

// Copies that a failback leaves on the target alone, since the source has lost their originals.

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// By the source's partitions: where such copies end on the target.
using OrphansEnds = std::map<TopicPartition, TargetOffset>;

// `returned` is of the reverse flow, which has stopped. Each loss gets a warning.
Task<OrphansEnds> find_orphans(FlowContext& out, const FlowSnapshot& returned,
                               std::vector<std::string>& warnings);

}  // namespace twinlog::mirror
