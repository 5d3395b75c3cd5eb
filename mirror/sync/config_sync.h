#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/io/mutex.h"
#include "mirror/state/lease.h"
#include "mirror/sync/copy_settings.h"

namespace twinlog::mirror {

// Keeps the copies' settings in step with their sources'. Only the leader worker changes them.
class ConfigSync {
 public:
  ConfigSync(FlowContext& flow, const Lease& lease) : flow_(&flow), lease_(&lease) {}

  // Returns the topics with what they take from their settings, without those that a site does not know yet.
  // With each topic must come all that share its copy.
  Task<std::vector<MirroredTopic>> sync(std::vector<MirroredTopic> topics);

  // Whether the copy cannot wait for the next round, being new or having a held change whose delay is over.
  [[nodiscard]] bool is_due(const std::string& target_topic) const;

 private:
  Task<> sync_copy(CopySettings& copy);
  Task<> apply(const std::string& topic, SettingsPlan& plan);
  void log_risks(const CopySettings& copy) const;
  [[nodiscard]] bool is_leader() const { return lease_->is_leader(steady_now()); }

  FlowContext* flow_;
  const Lease* lease_;
  io::Mutex syncing_;
};

}  // namespace twinlog::mirror
