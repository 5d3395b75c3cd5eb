#pragma once

// A site that loses the commit marker of an application's transaction aborts it, though its records lie
// before the loss. They cannot be copied again without repeating the records among them.

#include "mirror/link/recovery.h"

namespace twinlog::mirror {

// The first such record on the source that the link has copied, if the loss began at `end`.
Task<std::optional<SourceOffset>> find_aborted_original(FlowContext& flow, TopicPartition source,
                                                        const LinkProgress& progress, SourceOffset end);

// One that the target gained during a failover, and that went back to the source. It looks at the target's
// elections since the link last started. Unknown if there is none, or the target may not be read.
Task<TargetOffset> find_aborted_copy(FlowContext& flow, TopicPartition target,
                                     const PartitionOffsets& offsets, const LinkProgress& progress);

}  // namespace twinlog::mirror
