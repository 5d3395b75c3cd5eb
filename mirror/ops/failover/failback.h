#pragma once

#include "mirror/ops/failover/handover.h"
#include "mirror/ops/failover/reverse.h"

namespace twinlog::mirror {

// `twinlog failback`. It may be repeated after it was killed at any step.
Task<report::Report> fail_back(RoundTrip trip, const Choice& choice, Timeouts timeouts, RescueMode mode,
                               const Approve& approve);

}  // namespace twinlog::mirror
