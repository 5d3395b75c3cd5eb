#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/client/committed_offset_reader.h"
#include "mirror/link/delays.h"
#include "mirror/link/start_position.h"
#include "mirror/state/lease.h"
#include "mirror/state/mm2_formats.h"
#include "mirror/sync/committed_epochs.h"
#include "mirror/sync/current_progress.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {

// Syncs consumer groups' committed offsets to the target, as checkpoints and as commits. Each call is a Job
// for the leader worker, in which every group succeeds or fails by itself.
class GroupSync {
 public:
  GroupSync(FlowContext& flow, const Lease& lease);

  // Forgets what another worker may have changed meanwhile.
  void become_leader();
  Task<bool> refresh_groups();
  Task<bool> emit_checkpoints();
  // Only for groups that have members, or have lately moved.
  Task<bool> emit_active_checkpoints();
  [[nodiscard]] std::size_t group_count() const { return groups_ ? groups_->size() : 0; }
  // Both ways, as far as the file asks.
  Task<bool> commit_offsets();
  // The groups and target partitions that have a checkpoint, as far as this worker has read or written them.
  [[nodiscard]] std::vector<GroupPartition> checkpointed_partitions() const;
  Task<> remove_checkpoints(std::function<bool(const GroupPartition&)> is_gone);
  // Whether a commit is on its way to a site.
  [[nodiscard]] bool is_committing() const { return commit_under_way_.use_count() > 1; }
  [[nodiscard]] const Delays& checkpoint_latency() const { return checkpoint_latency_; }
  // When the last round without a failure ended, or else when this worker became the leader.
  [[nodiscard]] Instant checkpointed() const { return std::max(checkpointed_, leader_since_); }

 private:
  using GroupStep = std::function<Task<>(const std::string& group)>;
  using GroupOffsets = std::map<std::string, client::CommittedOffsets>;
  using IntactCopies = std::map<TopicPartition, PartitionOffsets>;  // By target.

  // Rethrows the first failure, once every group is done.
  static Task<> for_each_group(std::optional<std::set<std::string>> groups, GroupStep step);
  [[nodiscard]] bool follows(const std::string& group) const;
  // Leaves out the groups that fail, and keeps the first failure.
  static Task<GroupOffsets> fetch_offsets(client::CommittedOffsetReader& site,
                                          std::optional<std::set<std::string>> groups,
                                          std::optional<Error>& failure);
  Task<> carry_groups_back(const CurrentProgress& all_progress);
  Task<> commit_groups(const CurrentProgress& all_progress);
  // Keeps the offsets that are a group's own progress, on links whose offset maps still describe both logs.
  Task<IntactCopies> keep_own_progress(GroupOffsets& on_target, const CurrentProgress& all_progress);
  Task<> carry_group_back(const std::string& group, const client::CommittedOffsets& there,
                          const IntactCopies& intact, const CurrentProgress& all_progress);
  Task<> load_checkpoints();
  Task<bool> write_checkpoints(std::optional<std::set<std::string>> groups);
  // Stores which groups are share groups, and their settings, for a failover that cannot ask the source.
  Task<> note_share_groups();
  Task<> gather_checkpoints(const std::string& group, const CurrentProgress& all_progress,
                            std::vector<mm2::Checkpoint>& fresh);
  // As validate_offsets(), and stores it if the group's epochs turn out stale. Valid until the task next
  // suspends.
  client::CommittedOffsets validate(const std::string& group, const client::CommittedOffsets& fetched,
                                    const CurrentProgress& all_progress);
  // `source` is the part of `fetched` to carry over.
  Task<> commit_group(const std::string& group, const client::CommittedOffsets& fetched,
                      client::CommittedOffsets source, const CurrentProgress& all_progress);
  // Stores the offsets that other flows need for partitions which they share, and that a forced failover
  // needs.
  void share_offsets(const std::string& group, const client::CommittedOffsets& committed,
                     const CurrentProgress& all_progress);
  // If not, links are still starting, and the round is repeated without waiting for its interval.
  [[nodiscard]] bool is_round_final(const CurrentProgress& all_progress) const;
  void report_refusal(const std::string& group, protocol::ErrorCode code) const;

  FlowContext* flow_;
  const Lease* lease_;
  client::CommittedOffsetReader source_offsets_;
  client::CommittedOffsetReader target_offsets_;
  Instant leader_since_;
  Instant checkpointed_;
  Delays checkpoint_latency_;
  InternalTopic checkpoints_topic_;
  io::Mutex writing_checkpoints_;
  std::optional<std::set<std::string>> groups_;
  std::set<std::string> share_groups_;  // Among those. Only a failover sets their offsets on the target.
  std::map<std::string, Instant> last_active_;
  StaleEpochWatch stale_epochs_;
  std::shared_ptr<const bool> commit_under_way_ = std::make_shared<const bool>();  // Each holds a copy.
  std::optional<std::map<GroupPartition, mm2::Checkpoint>> checkpoints_;           // The last written.
};

}  // namespace twinlog::mirror
