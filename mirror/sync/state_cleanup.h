#pragma once

#include "mirror/link/links.h"
#include "mirror/sync/group_sync.h"

namespace twinlog::mirror {

// Removes what a flow has stored for topics and groups that are gone from both sites. A listing leaves out
// what may not be described, and one broker may be behind, so both sites must deny each by name in two
// rounds.
class StateCleanup {
 public:
  StateCleanup(FlowContext& flow, const Links& links, GroupSync& groups)
      : flow_(&flow), links_(&links), groups_(&groups) {}

  // A Job for the leader worker.
  Task<bool> run();

 private:
  using Topics = std::map<std::string, std::string>;  // Target names by source name.
  using Names = std::set<std::string>;

  [[nodiscard]] Topics stored_topics() const;
  [[nodiscard]] Names stored_groups() const;
  Task<Topics> find_absent_topics();
  Task<Names> find_absent_groups();
  Task<> remove(const Topics& topics, const Names& groups);
  Task<> remove_from_mm2_topics(const std::vector<TopicPartition>& links);

  FlowContext* flow_;
  const Links* links_;
  GroupSync* groups_;
  Topics absent_topics_;  // In the last round.
  Names absent_groups_;
  Instant last_round_;
};

}  // namespace twinlog::mirror
