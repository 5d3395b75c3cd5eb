#pragma once

#include <map>

#include "common/base/clock.h"
#include "engine/metadata/topic.h"

namespace twinlog::engine {

// The state of a follower's log, from its replica fetch.
struct FollowerFetch {
  BrokerId broker;
  BrokerEpoch broker_epoch;
  Offset start;
  Offset end;
};

// The leader's view of its followers during one leader epoch. Does no I/O and reads no clock.
class FollowerStates {
 public:
  using Joining = std::map<BrokerId, BrokerEpoch>;

  // Each follower counts as caught up at `since`.
  explicit FollowerStates(Instant since = {}) : since_(since) {}

  void note_fetch(const FollowerFetch& fetch, Offset leader_end, Instant now);
  // The high watermark waits for it from now on, since the controller may add it to the ISR at any moment.
  void start_isr_expansion(const FollowerFetch& fetch, Instant now);
  [[nodiscard]] const Joining& joining() const { return joining_; }
  // The controller has accepted or rejected these additions.
  void finish_isr_expansion(const Joining& proposed);

  // The lowest log end among the electable replicas. Unknown until each has fetched.
  [[nodiscard]] Offset replicated_end(const PartitionRegistration& registration, Offset leader_end) const;
  // Where its log ends, if the log holds `offset` or ends there. Otherwise unknown.
  [[nodiscard]] Offset end_if_holding(BrokerId broker, Offset offset) const;
  // The lowest start in the ISR.
  [[nodiscard]] Offset lowest_start(const PartitionRegistration& registration, Offset leader_start) const;
  // The ISR members that are behind, and have not reached the log's end since `time`.
  [[nodiscard]] Replicas out_of_sync_replicas(const PartitionRegistration& registration, Offset leader_end,
                                              Instant time) const;

 private:
  struct Progress {
    Offset start;
    Offset end;
    Instant caught_up;
    Instant last_fetch;
    Offset leader_end_then;
  };

  [[nodiscard]] Progress progress_of(BrokerId broker) const;

  Instant since_;
  std::map<BrokerId, Progress> progress_;
  Joining joining_;
};

}  // namespace twinlog::engine
