#pragma once

// When a worker claims or releases a slot. The group says who should have it, and the state topic who has.
// No I/O.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "mirror/state/slots.h"

namespace twinlog::mirror {

// The workers' group, as it last formed.
struct GroupView {
  Slots assigned;              // To this worker.
  std::set<std::string> live;  // All members' names.
  Instant formed;
  Instant confirmed;  // The coordinator has said since then that nothing has changed.
};

struct WorkerIdentity {
  std::string name;
  Incarnation incarnation;
  Duration session_timeout{};
};

// The claim that holds, and since when this worker has known it.
struct ObservedClaim {
  Claim claim;
  Instant since;
  bool at_start = false;  // It was there when the state was loaded.
};

enum class ClaimAction : std::uint8_t { leave, hold, release };

// `hold` means to claim the slot, or to keep it. `view` is empty until the group has first formed.
ClaimAction choose_claim_action(Slot slot, const ObservedClaim& observed, const WorkerIdentity& self,
                                const std::optional<GroupView>& view, Instant now);

// The claim that beats `holder`. A slot's first generation comes from the clock, so that a worker from before
// the state topic was lost cannot beat it.
Generation next_generation(const Claim& holder, Timestamp now);

// Of a slot's claims, the transactional ids of earlier holders whose last transaction may be open.
std::set<std::string> ids_to_fence(const std::vector<Claim>& claims, Incarnation self);

}  // namespace twinlog::mirror
