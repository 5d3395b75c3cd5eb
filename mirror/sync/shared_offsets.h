#pragma once

// Translating a committed offset into a partition that has several writers. The group goes to the first
// record there that it has not read, whichever site that came from. No I/O.

#include <functional>

#include "mirror/state/shared_partition.h"

namespace twinlog::mirror {

// The group's committed offset in a sibling's source partition. Unknown if it has none, and so has read
// nothing.
using SiblingOffset = std::function<SourceOffset(const OtherLink& sibling)>;

// It is exact only if the group has read all records there are; otherwise it may read some again.
Translation translate_shared(const LinkProgress& own, SourceOffset offset, const SharedPartition& shared,
                             const SiblingOffset& offset_in, TargetOffset log_start);

}  // namespace twinlog::mirror
