#include "mirror/worker/slot_assignor.h"

#include <algorithm>
#include <numeric>
#include "common/base/require.h"

namespace twinlog::mirror {
namespace {

// Those who hold the most get the slots that are left over.
std::vector<std::size_t> quotas_for(const std::vector<Slots>& held) {
  std::vector<std::size_t> ranking(held.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, std::greater{}, [&](std::size_t member) { return held[member].size(); });
  std::vector<std::size_t> quotas(held.size(), link_slot_count / held.size());
  for (std::size_t rank = 0; rank < link_slot_count % held.size(); ++rank) ++quotas[ranking[rank]];
  return quotas;
}

Slots keep_evenly(const Slots& held, std::size_t quota) {
  Slots kept;
  std::size_t seen = 0;
  for (const Slot slot : held) {
    if (kept.size() * held.size() <= seen++ * quota && kept.size() < quota) kept.insert(slot);
  }
  return kept;
}

}  // namespace

std::vector<Slots> assign_slots(const std::vector<Slots>& held) {
  require(!held.empty());
  Slots unassigned;
  for (std::int32_t number = 0; number < link_slot_count; ++number) unassigned.insert(Slot{number});
  // Two members name one slot if the news of a takeover has not reached the first.
  std::vector<Slots> shares(held.size());
  for (std::size_t member = 0; member < held.size(); ++member) {
    for (const Slot slot : held[member]) {
      if (unassigned.erase(slot) > 0) shares[member].insert(slot);
    }
  }
  std::vector<std::size_t> lacking = quotas_for(shares);
  for (std::size_t member = 0; member < held.size(); ++member) {
    unassigned.insert(shares[member].begin(), shares[member].end());
    shares[member] = keep_evenly(shares[member], lacking[member]);
    for (const Slot slot : shares[member]) unassigned.erase(slot);
    lacking[member] -= shares[member].size();
  }
  for (const Slot slot : unassigned) {
    const auto neediest = std::ranges::max_element(lacking);
    --*neediest;
    shares[static_cast<std::size_t>(neediest - lacking.begin())].insert(slot);
  }
  const auto if_leader =
      std::ranges::find_if(held, [](const Slots& slots) { return slots.contains(leader_slot); });
  shares[if_leader == held.end() ? 0 : static_cast<std::size_t>(if_leader - held.begin())].insert(
      leader_slot);
  return shares;
}

}  // namespace twinlog::mirror
