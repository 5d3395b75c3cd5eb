#pragma once

// A retired flow has no state topic. So that a worker whose file still enables it does not start it afresh, a
// group on the target has a committed offset in one of its former copies.

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

Task<> mark_retired(FlowContext& flow, TopicPartition copy);
// The partition that has the mark, if the flow is retired.
Task<std::optional<TopicPartition>> find_retirement(FlowContext& flow);
std::string explain_retirement(const FlowSettings& flow);

}  // namespace twinlog::mirror
