#pragma once

#include <map>
#include <set>
#include <string>

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// What shows that a flow's aliases hide a loop.
struct LoopSigns {
  bool one_cluster = false;  // Both aliases name the same cluster.
  // Aliases under which the source mirrors from our target.
  std::set<std::string> aliases_of_target;
};

// Of `topics`, which the flow's policy accepts, those that would go round a loop, each with the reason.
std::map<std::string, std::string> find_loops(const std::set<std::string>& topics, const LoopSigns& signs,
                                              const FlowSettings& flow);

// Brings the flow's OriginEvidence up to date. `source` is null if that site is not contacted.
// REQUIRES: the flow's state is loaded.
Task<> learn_origins(FlowContext& flow, const client::TopicLayouts* source,
                     const client::TopicLayouts& target);

// Finds those signs by cluster id, in the state topics that the source holds for flows into it.
class LoopGuard {
 public:
  explicit LoopGuard(FlowContext& flow) : flow_(&flow) {}

  // `topics` is all that the source has. REQUIRES: both sites have been described.
  Task<LoopSigns> look(const client::TopicLayouts& topics);

 private:
  FlowContext* flow_;
  std::map<std::pair<std::string, Uuid>, std::string> origins_;  // Cluster ids, by state topic.
};

}  // namespace twinlog::mirror
