#pragma once

// Under prefixed names, a failback leaves the records of the target's own topic in a copy on the source.
// Groups read those there, and after a forced failover must go on from the same place in the target's topic.

#include "common/client/groups.h"
#include "mirror/state/flow_context.h"
#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {

// Reads the reverse flow's state, if a failback has left any such topic.
Task<> read_local_copies(FlowContext& flow);
// Nothing unless the source's partition is such a copy.
std::optional<mm2::Checkpoint> checkpoint_in_local_topic(const FlowContext& flow, const std::string& group,
                                                         const TopicPartition& copy,
                                                         const client::CommittedOffset& committed);

}  // namespace twinlog::mirror
