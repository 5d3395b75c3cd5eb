#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/client/groups.h"
#include "mirror/links/links.h"
#include "mirror/state/mm2_formats.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {

// Carries consumer groups' positions to the target, as checkpoints and as commits. Each call is a Job,
// in which every group succeeds or fails by itself.
class GroupSync {
 public:
  GroupSync(FlowContext& flow, const Links& links);

  Task<bool> refresh_groups();
  Task<bool> emit_checkpoints();
  Task<bool> commit_positions();

 private:
  using GroupStep = std::function<Task<>(const std::string& group)>;

  // Rethrows the first failure, once every group has had its turn.
  Task<> for_each_group(GroupStep step);
  Task<> load_checkpoints();
  Task<> gather_checkpoints(const std::string& group, std::vector<mm2::Checkpoint>& fresh);
  Task<> commit_group(const std::string& group);
  void report_refusal(const std::string& group, protocol::ErrorCode code) const;

  FlowContext* flow_;
  const Links* links_;
  InternalTopic checkpoints_topic_;
  std::optional<std::set<std::string>> groups_;
  std::optional<std::map<GroupPartition, mm2::Checkpoint>> checkpoints_;  // The last written.
};

}  // namespace twinlog::mirror
