#pragma once

#include "common/report/report.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

report::Table empty_positions_table();

// Adds a row for each partition that a chosen group has a position in, on either site, with both
// translations. Returns why the source did not answer, in which case checkpoints stand in for its positions.
Task<std::string> add_positions(FlowContext& flow, const Choice& choice, report::Table& table);

}  // namespace twinlog::mirror
