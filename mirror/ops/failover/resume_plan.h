#pragma once

// What it takes to resume a flow after a forced failback, while applications use its source.

#include "mirror/ops/failover/rescue.h"
#include "mirror/ops/status/site_groups.h"

namespace twinlog::mirror {

struct ResumePlan {
  FlowSnapshot snapshot;         // Of the flow.
  std::set<std::string> topics;  // By their names on its source, with those that the target has gained.
  std::set<std::string> compacted;
  // The flow's links that can go on from a known place. Each is given as a stopped reverse link, whether or
  // not it was ever reversed.
  std::vector<LinkSnapshot> reversed;
  std::map<TopicPartition, std::vector<Run>> late_copies;  // Which those links do not make again.
  std::map<TopicPartition, LinkProgress> changed;          // The seeds of those whose source topic is gone.
  std::vector<ListedLink> locals;                          // The reverse links of the target's own topics.
  std::map<TopicPartition, LinkProgress> local_progress;   // Of those that were running.
  SiteGroups on_target;
  std::vector<RescueRanges> to_rescue;  // Counted.
};

// The topics that the forced failback has made live on the source. It borrows the flows.
TopicTest failed_back_topics(FlowPair flows);
// Waits up to `wait` for open transactions among the records to rescue.
Task<ResumePlan> plan_resume(FlowPair flows, Duration wait);

}  // namespace twinlog::mirror
