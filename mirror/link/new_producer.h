#pragma once

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Unknown if the target gives out no ids. Each link has its own, since two may share a partition.
Task<records::ProducerStamp> new_producer(FlowContext& flow);

void report_no_idempotence(const FlowSettings& flow, std::string_view cause);

}  // namespace twinlog::mirror
