#pragma once

#include "mirror/ops/verify/comparison_plan.h"
#include "mirror/ops/verify/log_reader.h"

namespace twinlog::mirror {

// Reads both partitions, again if need be, and adds to `findings`. What was found stays there if it throws.
Task<> compare_link(FlowContext& flow, const ComparisonPlan& plan, ReadPace& pace, LinkFindings& findings);

}  // namespace twinlog::mirror
