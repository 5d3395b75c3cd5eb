#include "engine/log/leader_epochs.h"

#include <algorithm>

namespace twinlog::engine {

void LeaderEpochs::note(LeaderEpoch epoch, Offset offset) {
  if (!epoch.known()) return;
  while (!starts_.empty() && (starts_.back().epoch > epoch || starts_.back().offset >= offset)) {
    starts_.pop_back();
  }
  if (starts_.empty() || starts_.back().epoch < epoch) starts_.push_back({epoch, offset});
}

void LeaderEpochs::forget_from(Offset end) {
  std::erase_if(starts_, [&](const Start& start) { return start.offset >= end; });
}

LeaderEpoch LeaderEpochs::at(Offset offset) const {
  const auto later = std::ranges::upper_bound(starts_, offset, {}, &Start::offset);
  return later == starts_.begin() ? LeaderEpoch{} : std::prev(later)->epoch;
}

EpochEnd LeaderEpochs::end_of(LeaderEpoch wanted, Offset log_end) const {
  if (!wanted.known() || starts_.empty() || wanted > starts_.back().epoch) return {};
  const auto later = std::ranges::upper_bound(starts_, wanted, {}, &Start::epoch);
  return {later == starts_.begin() ? wanted : std::prev(later)->epoch,
          later == starts_.end() ? log_end : later->offset};
}

}  // namespace twinlog::engine
