#pragma once

#include "mirror/ops/failover/table_repeats.h"

namespace twinlog::mirror {

// For a compacted partition that is copied both ways under one name, and its drained link from the target.
// The resumed flow will copy what only the source has, on top of the target's newer values. So those are
// written again on the source, from where they follow.
Task<> repeat_overwritten_keys(TableRepeats& repeats, FlowContext& out, const LinkSnapshot& link);

}  // namespace twinlog::mirror
