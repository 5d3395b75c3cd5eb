#pragma once

#include "mirror/ops/check/flow_needs.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Fills in where each partition of the topics would start, by the rules that the mirror itself follows.
Task<> preview_links(FlowContext& flow, const FlowFacts& facts, std::vector<TopicPreview>& topics);

}  // namespace twinlog::mirror
