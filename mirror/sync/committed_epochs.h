#pragma once

// The leader epochs that groups commit with their offsets. Most clients give that of the last record read,
// which shows whether the source has lost it. Sarama gives 0, or the one that it found at its start. No I/O.

#include <functional>

#include "common/client/groups.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

using ProgressOf = std::function<const LinkProgress*(const TopicPartition& source)>;  // Null if unknown.

// Unknown for a group whose epochs are stale.
LeaderEpoch trusted_epoch(const State& state, const std::string& group,
                          const client::CommittedOffset& committed);

// With LinkPosition::validate() applied to each.
client::CommittedOffsets validate_offsets(const State& state, const std::string& group,
                                          client::CommittedOffsets committed, const ProgressOf& progress_of);

// Finds the groups that read on past an election, and still commit an epoch from before it.
class StaleEpochWatch {
 public:
  // Returns whether the group is one of them.
  bool see(const std::string& group, const client::CommittedOffsets& committed,
           const client::CommittedOffsets& validated);

 private:
  struct Doubted {
    Offset offset;
    LeaderEpoch epoch;
    int changes = 0;
  };

  std::map<std::string, std::map<TopicPartition, Doubted>> doubted_;
};

}  // namespace twinlog::mirror
