#pragma once

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// A Job for the leader worker. With auto.offset.reset=latest it stores, once, the partitions that the source
// has and where they end. Links leave behind what those held, and copy all later topics and partitions whole.
Task<bool> note_first_start(FlowContext& flow);

}  // namespace twinlog::mirror
