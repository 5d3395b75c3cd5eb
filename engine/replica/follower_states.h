#pragma once

#include <map>

#include "common/base/clock.h"
#include "engine/metadata/topic.h"

namespace twinlog::engine {

// What a follower tells of its log by fetching.
struct FollowerFetch {
  BrokerId broker;
  BrokerEpoch broker_epoch;
  Offset start;
  Offset end;
};

// A leader's knowledge of the other replicas during one epoch. Does no I/O and reads no clock.
class FollowerStates {
 public:
  using Joining = std::map<BrokerId, BrokerEpoch>;

  // Each has from then on to show that it keeps up.
  explicit FollowerStates(Instant since = {}) : since_(since) {}

  void note_fetch(const FollowerFetch& fetch, Offset leader_end, Instant now);
  // From now on it is waited for, because the metadata may name it in sync at any moment.
  void start_isr_expansion(const FollowerFetch& fetch, Instant now);
  [[nodiscard]] const Joining& joining() const { return joining_; }
  // The metadata has certainly either taken or refused these.
  void finish_isr_expansion(const Joining& proposed);

  // How far all have come that could be elected. Unknown while one has not fetched.
  [[nodiscard]] Offset replicated_end(const PartitionRegistration& registration, Offset leader_end) const;
  // The lowest start among the replicas in sync.
  [[nodiscard]] Offset lowest_start(const PartitionRegistration& registration, Offset leader_start) const;
  // Those in sync that are behind, and have not reached the log's end since `time`.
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
