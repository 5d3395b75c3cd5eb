#pragma once

#include "mirror/ops/failover/table_repeats.h"

namespace twinlog::mirror {

// After a failover that outlasted delete.retention.ms, a site may have cleaned a tombstone that the other
// never got. This writes it to the flow's source again, from where the resumed flow copies it. A value
// that the source lacks because it lost a commit marker would look the same, and is written back first.
// `compacted` has the reverse links of compacted topics, which are drained, and whose tables are merged.
Task<> repeat_cleaned_tombstones(TableRepeats& repeats, FlowPair flows,
                                 const std::vector<const LinkSnapshot*>& compacted);

}  // namespace twinlog::mirror
