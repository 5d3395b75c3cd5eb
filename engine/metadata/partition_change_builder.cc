#include "engine/metadata/partition_change_builder.h"

namespace twinlog::engine {
namespace {

using enum protocol::ErrorCode;

Replicas common_to(Replicas some, const Replicas& others) {
  std::erase_if(some, [&](BrokerId broker) { return !has(others, broker); });
  return some;
}

Replicas union_of(Replicas some, const Replicas& others) {
  for (const BrokerId broker : others) {
    if (!has(some, broker)) some.push_back(broker);
  }
  return some;
}

}  // namespace

void Leadership::drop(const Replicas& brokers) {
  placement_.eligible = union_of(placement_.eligible, common_to(brokers, placement_.in_sync));
  placement_.in_sync = without(placement_.in_sync, brokers);
  settle();
}

void Leadership::restart(BrokerId broker, bool intact) {
  if (placement_.replicas == Replicas{broker}) return revive(broker);
  if (!intact) {
    std::erase(placement_.in_sync, broker);
    std::erase(placement_.eligible, broker);
    settle();
  } else if (placement_.leader == broker) {
    lead_by(broker);
  }
}

void Leadership::admit(const Replicas& brokers) {
  placement_.in_sync = union_of(placement_.in_sync, common_to(brokers, placement_.replicas));
  placement_.eligible = without(placement_.eligible, brokers);
  settle();
}

void Leadership::elect(const LogEnds& ends, bool unclean) {
  if (placement_.leader.known()) return;
  const auto reported = [&](Replicas brokers) {
    std::erase_if(brokers,
                  [&](BrokerId broker) { return !ends.contains(broker) || !ends.at(broker).offset.known(); });
    return brokers;
  };
  Replicas candidates = reported(placement_.eligible);
  const auto is_awaited = [&](BrokerId broker) { return is_active_(broker) && !ends.contains(broker); };
  if (candidates.empty() && std::ranges::none_of(placement_.replicas, is_awaited)) {
    // With nobody known to be complete, only a comparison of all can tell who has lost least.
    const bool all_are_back =
        placement_.eligible.empty() && reported(placement_.replicas) == placement_.replicas;
    if (all_are_back || unclean) candidates = reported(placement_.replicas);
  }
  if (candidates.empty()) return;
  revive(*std::ranges::max_element(candidates, {}, [&](BrokerId broker) { return ends.at(broker); }));
}

Outcome Leadership::elect_preferred() {
  const BrokerId preferred = placement_.replicas.front();
  if (placement_.leader == preferred) return {election_not_needed};
  if (!has(placement_.in_sync, preferred)) return {preferred_leader_not_available};
  lead_by(preferred);
  return {};
}

Outcome Leadership::elect_unclean() {
  if (placement_.leader.known()) return {election_not_needed};
  const Replicas candidates = union_of(placement_.eligible, placement_.replicas);
  const auto first = std::ranges::find_if(candidates, is_active_);
  if (first == candidates.end()) return {eligible_leaders_not_available};
  revive(*first);
  return {};
}

Outcome Leadership::reassign(const Replicas& target) {
  const Replicas origin = placement_.is_moving() ? placement_.origin : placement_.replicas;
  const Replicas both = union_of(target, origin);
  if (!would_survive_on(both)) {
    return {invalid_replica_assignment,
            "Only replicas of the reassignment under way are in sync: keep one of them, or wait."};
  }
  placement_.origin = origin;
  placement_.target = target;
  keep_only(both);
  settle();
  return {};
}

Outcome Leadership::cancel_reassignment() {
  if (!placement_.is_moving()) return {no_reassignment_in_progress};
  if (!would_survive_on(placement_.origin)) {
    return {invalid_replica_assignment,
            "None of the original replicas is in sync, so records would be lost."};
  }
  placement_.target.clear();
  keep_only(std::exchange(placement_.origin, {}));
  settle();
  return {};
}

void Leadership::lead_by(BrokerId broker) {
  placement_.leader = broker;
  ++placement_.leader_epoch.value;
}

void Leadership::revive(BrokerId broker) {
  // Under a leader that may lack records, the others' logs prove nothing.
  if (std::erase(placement_.eligible, broker) == 0) placement_.eligible.clear();
  placement_.in_sync = {broker};
  lead_by(broker);
  settle();
}

void Leadership::keep_only(const Replicas& replicas) {
  // What a leader has seen of a replica must not outlive that replica's log.
  if (common_to(placement_.replicas, replicas) != placement_.replicas) lead_by(placement_.leader);
  placement_.replicas = replicas;
  placement_.in_sync = common_to(placement_.in_sync, replicas);
  placement_.eligible = common_to(placement_.eligible, replicas);
}

bool Leadership::would_survive_on(const Replicas& replicas) const {
  const Replicas& complete = placement_.leader.known() ? placement_.in_sync : placement_.eligible;
  return complete.empty() || !common_to(complete, replicas).empty();
}

// Ends a reassignment whose new replicas have caught up, and draws the consequences of who is in sync.
void Leadership::settle() {
  Placement& now = placement_;
  const bool all_added = std::ranges::all_of(
      now.target, [&](BrokerId broker) { return has(now.in_sync, broker) || has(now.origin, broker); });
  const bool only_reordered =
      now.target.size() == now.replicas.size() && now.origin.size() == now.replicas.size();
  const std::size_t needed = std::min(now.target.size(), static_cast<std::size_t>(min_in_sync_));
  if (now.is_moving() && all_added &&
      (only_reordered || common_to(now.in_sync, now.target).size() >= needed)) {
    now.origin.clear();
    keep_only(std::exchange(now.target, {}));
  }
  if (now.in_sync.size() >= now.needed_in_sync(min_in_sync_)) now.eligible.clear();
  if (!now.leader.known() || has(now.in_sync, now.leader)) return;
  const Replicas successors = common_to(now.replicas, now.in_sync);
  lead_by(successors.empty() ? BrokerId{} : successors.front());
}

}  // namespace twinlog::engine
