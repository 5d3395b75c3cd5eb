#pragma once

#include "mirror/ops/failover/rescue.h"

namespace twinlog::mirror {

// After a forced failback, gives a compacted copy the table that the source has at the reverse link's
// position. Only the copy is written to, since applications are changing the source. The link's progress
// gains the producer of those writes, and its source's end moves past them.
Task<> repair_table(Switch& steps, FlowPair flows, LinkSnapshot& link);

}  // namespace twinlog::mirror
