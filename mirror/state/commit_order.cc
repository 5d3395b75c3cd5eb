#include "mirror/state/commit_order.h"

#include <algorithm>

#include "common/records/marker.h"

namespace twinlog::mirror {

std::vector<records::Batch> CommitOrder::take(const records::Batch& batch) {
  const records::BatchHeader& header = batch.header();
  if (!header.transactional) return {batch};
  if (!header.control) {
    // A copy, since the batch would keep its whole fetch alive.
    open_[header.producer.id].emplace_back(Bytes{std::string{batch.bytes().view()}});
    return {};
  }
  const auto marker = records::read_marker(batch);
  if (!marker) return {};
  auto ended = open_.extract(header.producer.id);
  return ended && marker->commit ? std::move(ended.mapped()) : std::vector<records::Batch>{};
}

bool CommitOrder::is_undecided(Offset offset) const {
  const auto begins_there = [offset](const records::Batch& batch) {
    return batch.header().base_offset == offset;
  };
  return std::ranges::any_of(
      open_, [&](const auto& open) { return std::ranges::any_of(open.second, begins_there); });
}

}  // namespace twinlog::mirror
