#pragma once

// The rules by which one partition's leader and replicas change. docs/replication.md gives their reasons.

#include <functional>
#include <optional>

#include "engine/metadata/api_error.h"

namespace twinlog::engine {

using LogEnds = std::map<BrokerId, LogEnd>;

// Changes a placement in steps, each of which leaves it sound.
class Leadership {
 public:
  using IsActive = std::function<bool(BrokerId)>;

  Leadership(Placement placement, std::int32_t min_in_sync, IsActive is_active)
      : placement_(std::move(placement)), min_in_sync_(min_in_sync), is_active_(std::move(is_active)) {}

  [[nodiscard]] const Placement& placement() const { return placement_; }

  // These stop copying, with their logs whole.
  void drop(const Replicas& brokers);
  // The broker has started again. Unless it is `intact`, its log may have lost its end.
  void restart(BrokerId broker, bool intact);
  // The leader has seen these catch up.
  void admit(const Replicas& brokers);

  // Gives a leaderless partition the longest of the logs that may lead. `ends` covers active replicas only,
  // and is unknown for a log that is offline.
  void elect(const LogEnds& ends, bool unclean);
  Outcome elect_preferred();
  // Takes any active replica, whatever it lacks.
  Outcome elect_unclean();

  // REQUIRES: `target` has one or more brokers, each once.
  Outcome reassign(const Replicas& target);
  Outcome cancel_reassignment();

 private:
  void lead_by(BrokerId broker);
  void revive(BrokerId broker);
  void keep_only(const Replicas& replicas);
  [[nodiscard]] bool would_survive_on(const Replicas& replicas) const;
  void settle();

  Placement placement_;
  std::int32_t min_in_sync_;
  IsActive is_active_;
};

}  // namespace twinlog::engine
