#pragma once

// The rules by which one partition's leader and replicas change. docs/internals/replication.md gives their
// reasons.

#include <functional>
#include <optional>

#include "engine/metadata/api_error.h"

namespace twinlog::engine {

// Far more than metadata that was lost can have used.
inline constexpr std::int32_t epochs_skipped = 10'000;
inline constexpr std::int64_t producer_ids_skipped = 1'000'000'000;

using LogEnds = std::map<BrokerId, LogEnd>;

// Changes a partition's registration in steps, each of which leaves it valid.
class PartitionChangeBuilder {
 public:
  using IsActive = std::function<bool(BrokerId)>;

  PartitionChangeBuilder(PartitionRegistration registration, std::int32_t min_isr, IsActive is_active)
      : registration_(std::move(registration)), min_isr_(min_isr), is_active_(std::move(is_active)) {}

  [[nodiscard]] const PartitionRegistration& registration() const { return registration_; }

  // Removes these from the ISR. Their logs are intact, so they may stay eligible.
  void shrink_isr(const Replicas& brokers);
  // The broker has started again. Unless it is `intact`, its log may have lost its end.
  void restart(BrokerId broker, bool intact);
  // Adds these to the ISR, once the leader has seen them catch up.
  void expand_isr(const Replicas& brokers);

  // Gives a leaderless partition the longest of the logs that may lead. `ends` covers active replicas only,
  // and is unknown for a log that is offline.
  void elect(const LogEnds& ends, bool unclean);
  // A replica's log has this leader epoch. If that is newer than the metadata, the ISR is out of date too, so
  // the longest of all logs is elected, in a later epoch.
  void reset_if_older_than(LeaderEpoch log_epoch);
  ApiError elect_preferred();
  // Takes any active replica, whatever it lacks.
  ApiError elect_unclean();

  // REQUIRES: `target` has one or more brokers, each once.
  ApiError reassign(const Replicas& target);
  ApiError cancel_reassignment();

 private:
  void set_leader(BrokerId broker);
  void restore_leader(BrokerId broker);
  void keep_only(const Replicas& replicas);
  [[nodiscard]] bool would_survive_on(const Replicas& replicas) const;
  void finish_change();

  PartitionRegistration registration_;
  std::int32_t min_isr_;
  IsActive is_active_;
};

}  // namespace twinlog::engine
