#pragma once

// `twinlog reverse`, which is also the first step of a failback.

#include "mirror/failover/rescue.h"
#include "mirror/orders/delivery.h"
#include "mirror/status/picture.h"

namespace twinlog::mirror {

// A flow that has been failed over, and its opposite.
struct RoundTrip {
  FlowContext& out;
  FlowContext& home;
};

// What it takes to send the promoted topics home. Topics that are on their way already are left out.
struct ReversePlan {
  std::map<std::string, Route> routes;              // By the name on the target.
  std::map<TopicPartition, Ledger> seeds;           // Likewise.
  std::map<GroupPartition, TargetOffset> conveyed;  // The source's positions that the failover carried over.
  std::vector<Rescue> rescues;
  report::Table links;
  std::size_t promoted_links = 0;
};

Task<ReversePlan> plan_reverse(RoundTrip trip, const Choice& choice, RescueMode mode);
// Saves the records that the target lacks, unless they are to be appended, and starts the way home.
Task<> apply_reverse(RoundTrip trip, const Choice& choice, const ReversePlan& plan, RescueMode mode);

Task<report::Sheet> reverse(RoundTrip trip, const Choice& choice, RescueMode mode, const Approve& approve);

}  // namespace twinlog::mirror
