#pragma once

#include "mirror/ops/failover/rescue.h"

namespace twinlog::mirror {

// The last step of a failback's rescue. It makes compacted partitions agree, and with RescueMode::append adds
// the other records to their copies. `returned` has the reverse links that began at a failover, which are
// stopped.
Task<> append_to_copies(Switch& steps, FlowPair flows, const std::vector<const LinkSnapshot*>& returned,
                        const std::set<std::string>& compacted, std::vector<RescueRanges>& found,
                        RescueMode mode);

// Writes records of one side of a reverse link to the end of the flow's source, from where the resumed flow
// copies them. Only for a compacted topic, whose table a repeat leaves as it is.
Task<> repeat_on_source(FlowPair flows, const LinkSnapshot& link, Side side, std::set<Offset> offsets);

}  // namespace twinlog::mirror
