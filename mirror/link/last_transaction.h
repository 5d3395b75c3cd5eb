#pragma once

// Whether the target still has each link's last transaction as committed. A broker that loses a commit marker
// and keeps the records before it aborts them later, or leaves them open, though the progress counts them.

#include "mirror/link/divergence.h"

namespace twinlog::mirror {

// Under exactly-once, sets `offsets.target_lost_from` where that transaction was aborted, and `failure` where
// it is undecided. Call it after find_divergence(). Without the source, a commit marker that may only have
// been cleaned counts as lost.
Task<> check_last_transactions(FlowContext& flow, std::vector<CopiedLink>& links,
                               Contact contact = Contact::both_sites);

}  // namespace twinlog::mirror
