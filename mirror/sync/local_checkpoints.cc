#include "mirror/sync/local_checkpoints.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

// Applications have left the target's own topic of that name.
bool has_left_local_topic(const TopicEra* era) { return era != nullptr && !era->local_ends.empty(); }

}  // namespace

Task<> read_local_copies(FlowContext& flow) {
  Timestamp last_failback = no_timestamp;
  for (const auto& [topic, eras] : flow.state().switches().eras) {
    const TopicEra* era = flow.state().switches().last_era(topic);
    if (has_left_local_topic(era)) last_failback = std::max(last_failback, era->began);
  }
  if (last_failback == no_timestamp) co_return;
  // That state stands still after a failback, and an older reading only makes a checkpoint too early.
  constexpr Duration oldest_reading{60'000};
  co_await flow.neighbours.read_source(
      steady_now() - std::clamp<Duration>(wall_now() - last_failback, Duration{0}, oldest_reading));
}

std::optional<mm2::Checkpoint> checkpoint_in_local_topic(const FlowContext& flow, const std::string& group,
                                                         const TopicPartition& copy,
                                                         const client::CommittedOffset& committed) {
  const State* back = flow.neighbours.into_source(flow.settings.target_alias);
  if (back == nullptr) return std::nullopt;
  for (const TopicPartition& local : back->links_into(copy)) {
    if (local.topic == copy.topic || !has_left_local_topic(flow.state().switches().last_era(local.topic)))
      continue;
    const LinkProgress& progress = *back->progress(local);
    const SourceOffset next = progress.translate_back(TargetOffset{committed.offset.value}).offset;
    return mm2::Checkpoint{group,
                           local,
                           SourceOffset{committed.offset.value},
                           TargetOffset{next.value},
                           committed.metadata,
                           mm2::restarts_of_local(progress.position.source_topic_id)};
  }
  return std::nullopt;
}

}  // namespace twinlog::mirror
