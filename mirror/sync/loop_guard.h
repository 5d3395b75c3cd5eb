#pragma once

// Finds out from the sites what a topic is, where its name alone would have it left out or renamed.

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Brings the flow's OriginEvidence up to date. `source` is all that the source has, or null if that site is
// not contacted; `target` is all that the target has.
Task<> learn_origins(FlowContext& flow, const client::TopicLayouts* source,
                     const client::TopicLayouts& target);

// The same, asking the target only about what it needs.
Task<> learn_origins(FlowContext& flow, const client::TopicLayouts& source);

}  // namespace twinlog::mirror
