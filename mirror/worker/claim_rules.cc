#include "mirror/worker/claim_rules.h"

#include <map>

namespace twinlog::mirror {
namespace {

// For the worker that a free slot is assigned to. After it any worker steps in, since the coordinator may be
// away.
constexpr Duration assignee_head_start{3000};

}  // namespace

ClaimAction choose_claim_action(Slot slot, const ObservedClaim& observed, const WorkerIdentity& self,
                                const std::optional<GroupView>& view, Instant now) {
  const Claim& claim = observed.claim;
  const bool is_assigned = view && view->assigned.contains(slot);
  if (claim.is_free())
    return is_assigned || !view || now - observed.since > assignee_head_start ? ClaimAction::hold
                                                                              : ClaimAction::leave;

  // A worker that was frozen or cut off must not act on the group as it was before.
  const bool view_is_newer = view && view->confirmed > observed.since;
  if (claim.claimant == self.incarnation)
    return view_is_newer && !is_assigned ? ClaimAction::release : ClaimAction::hold;
  // This process could take its name only because the one before it has died.
  if (claim.worker == self.name && observed.at_start) return ClaimAction::hold;
  if (!is_assigned || !view_is_newer) return ClaimAction::leave;
  const bool had_time_to_release =
      view->confirmed - std::max(view->formed, observed.since) > self.session_timeout;
  return !view->live.contains(claim.worker) || had_time_to_release ? ClaimAction::hold : ClaimAction::leave;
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
