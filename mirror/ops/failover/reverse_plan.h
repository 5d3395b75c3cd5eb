#pragma once

#include "mirror/ops/failover/rescue.h"

namespace twinlog::mirror {

// Whether the opposite flow has been copying the topic under the same name all along. It then has all that
// the target gains, and the flow's own link copies what the source alone holds once it runs again.
bool is_copied_both_ways(FlowPair flows, const std::string& source_topic);

// What it takes to send the promoted topics back. Links that are on their way already need no seed.
struct ReversePlan {
  std::set<std::string> topics;         // All that are chosen, with those that the target has gained.
  std::map<std::string, Route> routes;  // By the name on the target.
  std::map<TopicPartition, LinkProgress> seeds;  // Likewise.
  // Committed offsets on the source that are no progress of the group's own, and that a move may lower.
  std::map<GroupPartition, OurCommit> conveyed;
  // Those past the end of a log that has lost its tail. They would come to lie among the records that go
  // back.
  std::map<std::string, client::CommittedOffsets> lowered;
  std::map<TopicPartition, Offset> emptied;  // For a refill: the source's partitions, with their ends.
  std::vector<RescueRanges> to_rescue;       // Counted.
  std::set<std::string> unfenced;            // The source's topics that a forced failover did not know of.
  std::vector<ReturningLink> links;
  std::vector<std::string> warnings;
  std::vector<std::string> unrescued;  // Warnings of records that only a failback has copied.
};

// Waits up to `wait` for open transactions among the records to rescue.
Task<ReversePlan> plan_reverse(FlowPair flows, const SwitchOptions& options, Duration wait = {});

}  // namespace twinlog::mirror
