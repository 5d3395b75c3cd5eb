#include "engine/replica/follower_states.h"

namespace twinlog::engine {

FollowerStates::Progress FollowerStates::progress_of(BrokerId broker) const {
  const auto found = progress_.find(broker);
  return found == progress_.end() ? Progress{.caught_up = since_} : found->second;
}

void FollowerStates::note_fetch(const FollowerFetch& fetch, Offset leader_end, Instant now) {
  const Progress before = progress_of(fetch.broker);
  Instant caught_up = before.caught_up;
  // Under steady writes a follower is never at the end, but it reaches what was the end a fetch ago.
  if (fetch.end >= before.leader_end_then) caught_up = std::max(caught_up, before.last_fetch);
  if (fetch.end >= leader_end) caught_up = now;
  progress_[fetch.broker] = {fetch.start, fetch.end, caught_up, now, leader_end};
}

void FollowerStates::start_isr_expansion(const FollowerFetch& fetch, Instant now) {
  joining_[fetch.broker] = fetch.broker_epoch;
  progress_[fetch.broker].caught_up = now;
}

void FollowerStates::finish_isr_expansion(const Joining& proposed) {
  std::erase_if(joining_, [&](const auto& entry) { return std::ranges::count(proposed, entry) > 0; });
}

Offset FollowerStates::replicated_end(const PartitionRegistration& registration, Offset leader_end) const {
  Offset end = leader_end;
  for (const BrokerId broker : registration.replicas) {
    const bool awaited =
        has(registration.isr, broker) || has(registration.eligible, broker) || joining_.contains(broker);
    if (awaited && broker != registration.leader) end = std::min(end, progress_of(broker).end);
  }
  return end;
}

Offset FollowerStates::end_if_holding(BrokerId broker, Offset offset) const {
  const Progress progress = progress_of(broker);
  return progress.start <= offset && offset <= progress.end ? progress.end : Offset{};
}

Offset FollowerStates::lowest_start(const PartitionRegistration& registration, Offset leader_start) const {
  Offset start = leader_start;
  for (const BrokerId broker : registration.isr) {
    if (broker != registration.leader) start = std::min(start, progress_of(broker).start);
  }
  return start;
}

Replicas FollowerStates::out_of_sync_replicas(const PartitionRegistration& registration, Offset leader_end,
                                              Instant time) const {
  Replicas behind;
  for (const BrokerId broker : registration.isr) {
    const Progress progress = progress_of(broker);
    if (broker != registration.leader && progress.end != leader_end && progress.caught_up < time)
      behind.push_back(broker);
  }
  return behind;
}

}  // namespace twinlog::engine
