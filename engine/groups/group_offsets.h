#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/groups/group_records.h"

namespace twinlog::engine {

// One group's committed offsets, and those that wait for a transaction to end.
// Of two commits to a partition, the later in the log wins, whichever is decided first.
class GroupOffsets {
 public:
  struct Entry {
    CommittedOffset value;
    std::uint64_t order = 0;
  };
  using Entries = std::map<TopicPartition, Entry>;

  // `transaction` is unknown for a plain commit. A tombstone removes undecided offsets too.
  void apply(const Keyed<CommittedOffset>& record, ProducerId transaction);
  void end_transaction(ProducerId transaction, bool committed);

  [[nodiscard]] const Entries& committed() const { return committed_; }
  [[nodiscard]] bool undecided(const TopicPartition& partition) const;
  // Those with a committed or an undecided offset.
  [[nodiscard]] std::set<TopicPartition> partitions() const;
  [[nodiscard]] bool empty() const { return committed_.empty() && undecided_.empty(); }

 private:
  Entries committed_;
  std::map<ProducerId, Entries> undecided_;
  std::uint64_t applied_ = 0;
};

}  // namespace twinlog::engine
