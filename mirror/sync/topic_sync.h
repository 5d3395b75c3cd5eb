#pragma once

#include <map>
#include <set>

#include "common/client/topics.h"
#include "mirror/links/links.h"
#include "mirror/sync/loop_guard.h"

namespace twinlog::mirror {

// Finds the topics to copy, gives each a remote topic with enough partitions and the source's settings,
// and hands them to the links. Only the worker on duty changes the target. Both calls are Jobs.
class TopicSync {
 public:
  TopicSync(FlowContext& flow, Links& links) : flow_(&flow), links_(&links), loop_guard_(flow) {}

  Task<bool> refresh();
  Task<bool> sync_settings();
  // Deletes from the copies of repartition topics what their sources have purged.
  Task<bool> trim_purged();

 private:
  using Names = std::vector<std::string>;  // Of source topics.

  // Throws Error if the source is another cluster than before.
  Task<> check_origin();
  Task<Names> select(const client::TopicLayouts& source);
  Task<> create(const Names& missing, const client::TopicLayouts& source);
  Task<> grow(const std::map<std::string, std::int32_t>& partitions);
  // Updates `topics` from their settings on both sites, and brings the target's in line where that is wanted.
  // Returns the topics that a site does not know yet.
  Task<Names> settle(std::map<std::string, MirroredTopic>& topics);
  Task<> apply(const std::string& topic, const client::ConfigChanges& changes);
  void publish();
  [[nodiscard]] bool is_on_duty() const { return flow_->tenure.is_on_duty(steady_now()); }
  void trouble(const std::string& topic, const std::string& text) const;

  FlowContext* flow_;
  Links* links_;
  LoopGuard loop_guard_;
  std::map<std::string, MirroredTopic> topics_;
  std::set<std::string> created_;  // Remote topics that we made and have not yet settled.
};

}  // namespace twinlog::mirror
