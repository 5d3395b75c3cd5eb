#pragma once

#include "mirror/verify/comparison_plan.h"
#include "mirror/verify/log_reader.h"

namespace twinlog::mirror {

// Reads both partitions, again if need be, and adds to `findings`. What was found stays there if it throws.
Task<> compare_link(FlowContext& flow, const ComparisonPlan& plan, ReadPace& pace, LinkFindings& findings);

}  // namespace twinlog::mirror
