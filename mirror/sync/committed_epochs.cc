#include "mirror/sync/committed_epochs.h"

namespace twinlog::mirror {

LeaderEpoch trusted_epoch(const State& state, const std::string& group,
                          const client::CommittedOffset& committed) {
  return state.reports().stale_epochs.contains(group) ? LeaderEpoch{} : committed.leader_epoch;
}

client::CommittedOffsets validate_offsets(const State& state, const std::string& group,
                                          client::CommittedOffsets committed, const ProgressOf& progress_of) {
  for (auto& [source, entry] : committed) {
    const LeaderEpoch epoch = trusted_epoch(state, group, entry);
    const LinkProgress* progress = epoch.known() ? progress_of(source) : nullptr;
    if (progress != nullptr)
      entry.offset = on_wire(progress->position.validate(SourceOffset{entry.offset.value}, epoch));
  }
  return committed;
}

bool StaleEpochWatch::see(const std::string& group, const client::CommittedOffsets& committed,
                          const client::CommittedOffsets& validated) {
  // Any consumer may commit once more what it had read before the loss.
  constexpr int telling_changes = 2;
  std::map<TopicPartition, Doubted> before = std::move(doubted_[group]);
  doubted_.erase(group);
  bool is_stale = false;
  for (const auto& [source, entry] : committed) {
    if (validated.at(source).offset == entry.offset) continue;
    const Doubted* last = find_in(before, source);
    const bool has_same_epoch = last != nullptr && last->epoch == entry.leader_epoch;
    const int changes = has_same_epoch ? last->changes + (last->offset == entry.offset ? 0 : 1) : 0;
    doubted_[group][source] = {entry.offset, entry.leader_epoch, changes};
    is_stale |= changes >= telling_changes;
  }
  return is_stale;
}

}  // namespace twinlog::mirror
