#pragma once

#include "common/report/report.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

report::Table empty_offsets_table();

// Adds a row for each partition that a chosen group has a committed offset in, on either site, with both
// translations. Returns why the source did not respond, in which case checkpoints stand in for its positions.
Task<std::string> add_committed_offsets(FlowContext& flow, const Choice& choice, report::Table& table);

}  // namespace twinlog::mirror
