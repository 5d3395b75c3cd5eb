#include "mirror/ops/drill/accounts.h"

#include <algorithm>
#include <utility>

namespace twinlog::mirror {

Accounts::Accounts(const std::vector<std::string>& groups) {
  for (const std::string& group : groups) read_[group] = {};
}

Accounts::RecordId Accounts::add() {
  entries_.emplace_back();
  for (auto& [group, has_read] : read_) has_read.push_back(false);
  return entries_.size() - 1;
}

void Accounts::change(RecordId id, const auto& edit) {
  if (id >= entries_.size()) return;
  Entry& entry = entries_[id];
  exposed_ -= entry.is_exposed() ? 1 : 0;
  edit(entry);
  exposed_ += entry.is_exposed() ? 1 : 0;
}

void Accounts::acknowledged(RecordId id, Instant now) {
  change(id, [now](Entry& entry) { entry.acknowledged = now; });
}

void Accounts::stored(RecordId id, Site site) {
  change(id, [site](Entry& entry) {
    std::uint8_t& copies = entry.copies.at(static_cast<std::size_t>(site));
    copies = copies == 0 ? 1 : 2;
  });
}

void Accounts::rescued(RecordId id) {
  change(id, [](Entry& entry) { entry.is_rescued = true; });
}

void Accounts::read(RecordId id, const std::string& group) {
  std::vector<bool>& has_read = read_.at(group);
  if (id >= has_read.size()) return;
  read_again_ += has_read[id] ? 1 : 0;
  has_read[id] = true;
}

Accounts::Loss Accounts::fail_over(RecordId end, Instant writes_ended) {
  Loss loss;
  for (RecordId id = 0; id < end; ++id) {
    Entry& entry = entries_[id];
    if (!entry.is_acknowledged() || entry.copies[1] > 0 || std::exchange(entry.is_lost, true)) continue;
    ++loss.records;
    loss.span = std::max(loss.span, std::chrono::ceil<Duration>(writes_ended - entry.acknowledged));
  }
  return loss;
}

Accounts::Balance Accounts::balance(Site in_use) const {
  Balance balance{.read_again = read_again_};
  for (RecordId id = 0; id < entries_.size(); ++id) {
    const Entry& entry = entries_[id];
    balance.repeated += std::ranges::max(entry.copies) > 1 ? 1 : 0;
    if (!entry.is_acknowledged()) continue;
    ++balance.acknowledged;
    if (entry.is_rescued) {
      ++balance.rescued;
    } else if (entry.is_lost) {
      ++(in_use == Site::standby ? balance.uncopied : balance.vanished);
    } else {
      ++(entry.copies.at(static_cast<std::size_t>(in_use)) > 0 ? balance.kept : balance.vanished);
    }
    if (!entry.is_lost)
      balance.unread += std::ranges::count_if(read_, [id](const auto& group) { return !group.second[id]; });
  }
  return balance;
}

}  // namespace twinlog::mirror
