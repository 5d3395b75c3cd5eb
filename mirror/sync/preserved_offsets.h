#pragma once

// The target's side of offsets=preserve.

#include "mirror/state/flow_sites.h"

namespace twinlog::mirror {

// Why the flow's target cannot keep offsets, if the flow asks for that.
Task<std::optional<std::string>> why_offsets_cannot_be_preserved(FlowSites& flow);

// A reserved topic takes the mirror's writes alone. One that does not exist is left so.
Task<> reserve_topic(client::Cluster& target, std::string topic, bool reserves);

}  // namespace twinlog::mirror
