#pragma once

// The records that end a failback. No I/O.

#include "mirror/ops/failover/group_handover.h"
#include "mirror/ops/failover/orphans.h"

namespace twinlog::mirror {

struct FailbackFacts {
  FlowPair flows;
  const Handover& handover;
  const FlowSnapshot& returned;         // Of the reverse flow, with its sources' ends after the rescue.
  const std::set<std::string>& topics;  // By their names on the flow's source.
  const std::set<std::string>& reversed_topics;  // By those on its target: their links are reversed.
  const std::set<std::string>& left;             // Likewise: applications are to leave them.
  const OrphansEnds& orphans;
  const GroupPlan& groups;
  bool is_last = false;  // No topic stays failed over.
  EraNumber era;
  Timestamp now;
};

// Applications leave a copy, and the topic that stood in for its original. They stay on a topic that was in
// use on both sites, or that another flow feeds.
std::set<std::string> topics_to_leave(FlowPair flows, const std::string& original,
                                      const client::TopicLayouts& target);

StepRecords records_of_failback(const FailbackFacts& facts);
// Stops the reverse flow for the chosen topics, or for good.
StepRecords end_reverse_flow(FlowPair flows, const NameFilter& chosen, const std::set<std::string>& on_target,
                             bool is_last);

}  // namespace twinlog::mirror
