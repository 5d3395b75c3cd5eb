#include "mirror/worker/moves.h"

#include <map>

namespace twinlog::mirror {
namespace {

// For the worker that a free slot is assigned to. After it any worker steps in, since the coordinator may be
// away.
constexpr Duration right_of_way{3000};

}  // namespace

Move choose_move(Slot slot, const Sighting& sighting, const Self& self, const std::optional<GroupView>& view,
                 Instant now) {
  const Claim& claim = sighting.claim;
  const bool is_assigned = view && view->assigned.contains(slot);
  if (claim.is_free())
    return is_assigned || !view || now - sighting.since > right_of_way ? Move::hold : Move::leave;

  // A worker that was frozen or cut off must not act on the group as it was before.
  const bool view_is_newer = view && view->confirmed > sighting.since;
  if (claim.claimant == self.incarnation) return view_is_newer && !is_assigned ? Move::release : Move::hold;
  // This process could take its name only because the one before it has died.
  if (claim.worker == self.name && sighting.at_start) return Move::hold;
  if (!is_assigned || !view_is_newer) return Move::leave;
  const bool had_time_to_release =
      view->confirmed - std::max(view->formed, sighting.since) > self.session_timeout;
  return !view->live.contains(claim.worker) || had_time_to_release ? Move::hold : Move::leave;
}

Generation next_generation(const Claim& holder, Timestamp now) {
  return Generation{holder.generation.value == 0 ? epoch_ms(now) / 1000 * 1000 : holder.generation.value + 1};
}

std::set<std::string> ids_to_fence(const std::vector<Claim>& claims, Incarnation self) {
  std::map<Generation, const Claim*> winners;
  for (const Claim& claim : claims) winners.try_emplace(claim.generation, &claim);
  std::map<Incarnation, std::string> unreleased;
  for (const auto& [generation, claim] : winners) unreleased[claim->claimant] = claim->transactional_id;
  std::set<std::string> ids;
  for (const auto& [claimant, id] : unreleased) {
    if (claimant != self && !id.empty()) ids.insert(id);
  }
  return ids;
}

}  // namespace twinlog::mirror
