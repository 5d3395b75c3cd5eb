#pragma once

// `twinlog rescued`. Listing and dismissing need the target alone.

#include "mirror/ops/commands/operator.h"
#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/failover/switch_result.h"

namespace twinlog::mirror {

// With stray writes on the target, which are saved only once they are replayed.
Task<SwitchResult> list_rescued(FlowContext& flow, const Choice& choice);
Task<SwitchResult> dismiss_rescued(FlowContext& flow, const Choice& choice, const Operator& who);
// Writes those that a group has not read to their topics on the live site, once. It leaves out compacted
// topics. Without the source, they must all be live on the target.
Task<SwitchResult> replay_rescued(FlowPair flows, const Choice& choice, const Operator& who,
                                  Contact contact = Contact::both_sites);

}  // namespace twinlog::mirror
