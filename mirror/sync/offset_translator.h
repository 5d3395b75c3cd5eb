#pragma once

#include "common/client/groups.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Translates groups' committed offsets for one round of group sync or one command, with regard to the other
// writers of each target partition. One that is default-constructed knows of none.
class OffsetTranslator {
 public:
  struct Link {
    TopicPartition source;
    LinkPosition identities;
  };

  static bool could_be_shared(const FlowContext& flow, const TopicPartition& source,
                              const std::string& target_topic);
  // Reads the other flows' state, for links that could be shared.
  static Task<OffsetTranslator> look(FlowContext& flow, std::vector<Link> links, Contact contact);

  [[nodiscard]] bool is_shared(const TopicPartition& source) const { return shared_.contains(source); }
  // `committed` is all that the group has on the source, and includes `source`.
  [[nodiscard]] Translation translate(const std::string& group, const TopicPartition& source,
                                      const LinkProgress& progress,
                                      const client::CommittedOffsets& committed) const;
  // `own`, unless the group's `current` offset on the target is one that a sibling's flow committed.
  [[nodiscard]] OurCommit our_commit(const GroupPartition& target, const TopicPartition& source,
                                     TargetOffset current, OurCommit own) const;
  // Whether moving a group on the target from `current` to `wanted` would pass records of the target's own
  // that the opposite flow has left behind, which the group cannot have read on the source.
  [[nodiscard]] bool passes_uncopied_originals(const TopicPartition& source, TargetOffset current,
                                               TargetOffset wanted, bool is_our_commit) const;
  // Whether the opposite flow committed this offset. Translating it back would only lose ground.
  [[nodiscard]] bool came_from_target(const GroupPartition& source, Offset offset) const;

 private:
  struct Shared {
    SharedPartition partition;
    TargetOffset log_start;
  };

  Task<> forget_lost_sibling_copies(client::Cluster& target_site,
                                    const std::map<TopicPartition, TopicPartition>& targets);
  Task<> forget_lost_opposite_copies(client::Cluster& source_site);
  Task<> forget_lost_opposite_originals(client::Cluster& target_site);

  const FlowContext* flow_ = nullptr;
  std::map<TopicPartition, Shared> shared_;  // By source.
};

}  // namespace twinlog::mirror
