#pragma once

// `twinlog reverse`, which is also the first step of a failback.

#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/failover/rescue.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// A flow that has been failed over, and its opposite.
struct RoundTrip {
  FlowContext& out;
  FlowContext& home;
};

// Whether the opposite flow has been copying the topic under the same name all along. It then has all that
// the target gains, and the flow's own link copies what the source alone holds once it runs again.
bool is_copied_both_ways(RoundTrip trip, const std::string& source_topic);

// What it takes to send the promoted topics home. Topics that are on their way already are left out.
struct ReversePlan {
  std::map<std::string, Route> routes;              // By the name on the target.
  std::map<TopicPartition, LinkProgress> seeds;     // Likewise.
  std::map<GroupPartition, TargetOffset> conveyed;  // The source's positions that the failover carried over.
  std::vector<Rescue> rescues;
  report::Table links;
  std::size_t promoted_links = 0;
};

Task<ReversePlan> plan_reverse(RoundTrip trip, const Choice& choice, RescueMode mode);
// Saves the records that the target lacks, unless they are to be appended, and starts the reverse flow.
Task<> apply_reverse(RoundTrip trip, const Choice& choice, const ReversePlan& plan, RescueMode mode);

Task<report::Report> reverse(RoundTrip trip, const Choice& choice, RescueMode mode, const Approve& approve);

}  // namespace twinlog::mirror
