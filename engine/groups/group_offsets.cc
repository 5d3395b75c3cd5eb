#include "engine/groups/group_offsets.h"

#include <algorithm>

namespace twinlog::engine {

void GroupOffsets::apply(const Keyed<CommittedOffset>& record, ProducerId transaction) {
  const TopicPartition& partition = record.key.partition;
  if (record.value) {
    Entries& entries = transaction.known() ? undecided_[transaction] : committed_;
    entries[partition] = {*record.value, ++applied_};
    return;
  }
  committed_.erase(partition);
  for (auto& [producer, entries] : undecided_) entries.erase(partition);
  std::erase_if(undecided_, [](const auto& open) { return open.second.empty(); });
}

void GroupOffsets::end_transaction(ProducerId transaction, bool committed) {
  auto ended = undecided_.extract(transaction);
  if (!ended || !committed) return;
  for (auto& [partition, entry] : ended.mapped()) {
    Entry& current = committed_[partition];
    if (entry.order > current.order) current = std::move(entry);
  }
}

bool GroupOffsets::undecided(const TopicPartition& partition) const {
  return std::ranges::any_of(undecided_, [&](const auto& open) { return open.second.contains(partition); });
}

std::set<TopicPartition> GroupOffsets::partitions() const {
  std::set<TopicPartition> all;
  for (const auto& [partition, entry] : committed_) all.insert(partition);
  for (const auto& [producer, entries] : undecided_) {
    for (const auto& [partition, entry] : entries) all.insert(partition);
  }
  return all;
}

}  // namespace twinlog::engine
