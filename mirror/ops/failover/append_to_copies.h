#pragma once

#include "mirror/ops/failover/rescue.h"

namespace twinlog::mirror {

// The last step of a failback's rescue. It makes compacted partitions agree, and with RescueMode::append adds
// the other records to their copies. `returned` has the reverse links that began at a failover, which are
// stopped.
Task<> append_to_copies(Switch& steps, FlowPair flows, const std::vector<const LinkSnapshot*>& returned,
                        const std::set<std::string>& compacted, std::vector<RescueRanges>& found,
                        RescueMode mode, std::vector<std::string>& warnings);

}  // namespace twinlog::mirror
