#include "engine/metadata/partition_change_builder.h"
#include <set>
#include "common/base/require.h"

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

void PartitionChangeBuilder::shrink_isr(const Replicas& brokers) {
  registration_.eligible = union_of(registration_.eligible, common_to(brokers, registration_.isr));
  registration_.isr = without(registration_.isr, brokers);
  finish_change();
}

void PartitionChangeBuilder::restart(BrokerId broker, bool intact) {
  if (registration_.replicas == Replicas{broker}) return restore_leader(broker);
  if (!intact) {
    std::erase(registration_.isr, broker);
    std::erase(registration_.eligible, broker);
    finish_change();
  } else if (registration_.leader == broker) {
    set_leader(broker);
  }
}

void PartitionChangeBuilder::expand_isr(const Replicas& brokers) {
  registration_.isr = union_of(registration_.isr, common_to(brokers, registration_.replicas));
  registration_.eligible = without(registration_.eligible, brokers);
  finish_change();
}

void PartitionChangeBuilder::elect(const LogEnds& ends, bool unclean) {
  if (registration_.leader.known()) return;
  const auto reported = [&](Replicas brokers) {
    std::erase_if(brokers,
                  [&](BrokerId broker) { return !ends.contains(broker) || !ends.at(broker).offset.known(); });
    return brokers;
  };
  Replicas candidates = reported(registration_.eligible);
  const auto is_awaited = [&](BrokerId broker) { return is_active_(broker) && !ends.contains(broker); };
  if (candidates.empty() && std::ranges::none_of(registration_.replicas, is_awaited)) {
    // With no eligible replica, only comparing all logs finds the one that lost least.
    const bool all_are_back =
        registration_.eligible.empty() && reported(registration_.replicas) == registration_.replicas;
    if (all_are_back || unclean) candidates = reported(registration_.replicas);
  }
  if (candidates.empty()) return;
  restore_leader(*std::ranges::max_element(candidates, {}, [&](BrokerId broker) { return ends.at(broker); }));
}

void PartitionChangeBuilder::reset_if_older_than(LeaderEpoch log_epoch) {
  if (registration_.leader_epoch >= log_epoch) return;
  registration_.leader_epoch = LeaderEpoch{log_epoch.value + epochs_skipped};
  if (registration_.replicas.size() == 1) return;
  registration_.leader = {};
  registration_.isr.clear();
  registration_.eligible.clear();
}

ApiError PartitionChangeBuilder::elect_preferred() {
  const BrokerId preferred = registration_.replicas.front();
  if (registration_.leader == preferred) return {election_not_needed};
  if (!has(registration_.isr, preferred)) return {preferred_leader_not_available};
  set_leader(preferred);
  return {};
}

ApiError PartitionChangeBuilder::elect_unclean() {
  if (registration_.leader.known()) return {election_not_needed};
  const Replicas candidates = union_of(registration_.eligible, registration_.replicas);
  const auto first = std::ranges::find_if(candidates, is_active_);
  if (first == candidates.end()) return {eligible_leaders_not_available};
  restore_leader(*first);
  return {};
}

ApiError PartitionChangeBuilder::reassign(const Replicas& target) {
  require(!target.empty() && std::set(target.begin(), target.end()).size() == target.size());
  const Replicas origin = registration_.is_reassigning() ? registration_.origin : registration_.replicas;
  const Replicas both = union_of(target, origin);
  if (!would_survive_on(both)) {
    return {invalid_replica_assignment,
            "Only replicas of the reassignment under way are in the ISR: keep one of them, or wait."};
  }
  registration_.origin = origin;
  registration_.target = target;
  keep_only(both);
  finish_change();
  return {};
}

ApiError PartitionChangeBuilder::cancel_reassignment() {
  if (!registration_.is_reassigning()) return {no_reassignment_in_progress};
  if (!would_survive_on(registration_.origin)) {
    return {invalid_replica_assignment,
            "None of the original replicas is in the ISR, so records would be lost."};
  }
  registration_.target.clear();
  keep_only(std::exchange(registration_.origin, {}));
  finish_change();
  return {};
}

void PartitionChangeBuilder::set_leader(BrokerId broker) {
  registration_.leader = broker;
  ++registration_.leader_epoch.value;
}

void PartitionChangeBuilder::restore_leader(BrokerId broker) {
  // After an unclean election, no other replica is eligible.
  if (std::erase(registration_.eligible, broker) == 0) registration_.eligible.clear();
  registration_.isr = {broker};
  set_leader(broker);
  finish_change();
}

void PartitionChangeBuilder::keep_only(const Replicas& replicas) {
  // Removing a replica raises the leader epoch, so that the leader forgets its fetch state.
  if (common_to(registration_.replicas, replicas) != registration_.replicas) set_leader(registration_.leader);
  registration_.replicas = replicas;
  registration_.isr = common_to(registration_.isr, replicas);
  registration_.eligible = common_to(registration_.eligible, replicas);
}

bool PartitionChangeBuilder::would_survive_on(const Replicas& replicas) const {
  const Replicas& complete = registration_.leader.known() ? registration_.isr : registration_.eligible;
  // While no replica is known to be complete, any of them may be the only one.
  if (complete.empty()) return without(registration_.replicas, replicas).empty();
  return !common_to(complete, replicas).empty();
}

// Ends a reassignment whose new replicas have caught up, and updates the leader and the eligible replicas
// from the ISR.
void PartitionChangeBuilder::finish_change() {
  PartitionRegistration& now = registration_;
  const bool all_added = std::ranges::all_of(
      now.target, [&](BrokerId broker) { return has(now.isr, broker) || has(now.origin, broker); });
  const bool only_reordered =
      now.target.size() == now.replicas.size() && now.origin.size() == now.replicas.size();
  const std::size_t needed = std::min(now.target.size(), static_cast<std::size_t>(min_isr_));
  if (now.is_reassigning() && all_added &&
      (only_reordered || common_to(now.isr, now.target).size() >= needed)) {
    now.origin.clear();
    keep_only(std::exchange(now.target, {}));
  }
  if (now.isr.size() >= now.effective_min_isr(min_isr_)) now.eligible.clear();
  if (!now.leader.known() || has(now.isr, now.leader)) return;
  const Replicas successors = common_to(now.replicas, now.isr);
  set_leader(successors.empty() ? BrokerId{} : successors.front());
}

}  // namespace twinlog::engine
