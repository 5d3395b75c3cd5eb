#pragma once

// Where a failover puts each group. No I/O.

#include "common/report/report.h"
#include "mirror/ops/status/site_groups.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

struct GroupMove {
  // Why the group is not where it is wanted.
  enum class Blocker : std::uint8_t { none, members, ahead, no_share_groups };

  std::string group;
  TopicPartition source;
  TopicPartition target;
  SourceOffset from;     // Unknown if only the target's committed offset is known.
  TargetOffset wanted;   // The translation of that.
  TargetOffset current;  // Unknown if the group has no committed offset on the target.
  bool exact = true;
  bool commits = false;
  std::string metadata;
  Timestamp checkpointed = no_timestamp;
  Blocker blocker{};
  bool is_from_copy = false;  // `source` is a copy of `target`, which is the topic that is switched.

  [[nodiscard]] TargetOffset result() const { return commits ? wanted : current; }
};

struct MoveFacts {
  const FlowSnapshot& snapshot;
  const State& state;
  const NameFilter& followed;  // The groups that the flow follows.
  const SiteGroups& on_target;
  OffsetTranslator translator;
};

// Whether only markers and aborted copies lie from `wanted` up to `current`. REQUIRES: the link has progress.
bool is_same_place(const LinkSnapshot& link, TargetOffset wanted, TargetOffset current);

// From the committed offsets that the source has now.
std::vector<GroupMove> exact_moves(const MoveFacts& facts, const SiteGroups& on_source);
// From the source's committed offsets in its copies of the target's own topics. `opposite` is the state of
// the flow that made those.
std::vector<GroupMove> moves_from_copies(const MoveFacts& facts, const SiteGroups& on_source,
                                         const State& opposite, const TopicTest& is_chosen);
// From what the target alone knows. These lower a committed offset only where the target has lost records, or
// an earlier switch has left it.
std::vector<GroupMove> last_known_moves(const MoveFacts& facts, const Checkpoints& checkpoints,
                                        const FlowSettings& flow);
// The same for the source's copies of the topics that a failback has left on the target.
std::vector<GroupMove> last_known_moves_from_copies(const MoveFacts& facts, const Checkpoints& checkpoints,
                                                    const FlowSettings& flow, const TopicTest& is_chosen);

report::Table table_of(const std::vector<GroupMove>& moves);

}  // namespace twinlog::mirror
