#pragma once

#include <map>
#include <set>

#include "common/client/topics.h"
#include "mirror/link/links.h"
#include "mirror/sync/config_sync.h"
#include "mirror/sync/purged_topics.h"

namespace twinlog::mirror {

// Finds the topics to copy, gives each a remote topic with enough partitions and the source's settings,
// and hands them to the links. Only the leader worker changes the target. Both calls are Jobs.
class TopicSync {
 public:
  TopicSync(FlowContext& flow, Links& links)
      : flow_(&flow), links_(&links), settings_(flow, links.lease()), purged_(flow) {}

  Task<bool> refresh();
  // Whether a refresh has got far enough to tell the links which topics there are.
  [[nodiscard]] bool has_listed() const { return has_listed_; }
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
  // Syncs the settings of the topics that are new or due, and takes the new ones in. False if a site does not
  // know one yet.
  Task<bool> admit(std::map<std::string, MirroredTopic> found);
  // Takes over what the topics have learnt from their settings.
  void update(const std::vector<MirroredTopic>& topics);
  void warn_of_names(const Names& all) const;
  void publish();
  [[nodiscard]] bool is_leader() const { return links_->lease().is_leader(steady_now()); }
  void trouble(const std::string& topic, const std::string& text) const;

  FlowContext* flow_;
  Links* links_;
  ConfigSync settings_;
  PurgedTopics purged_;
  std::map<std::string, MirroredTopic> topics_;
  bool has_listed_ = false;
};

}  // namespace twinlog::mirror
