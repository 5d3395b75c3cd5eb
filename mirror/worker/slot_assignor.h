#pragma once

#include <vector>

#include "mirror/state/slots.h"

namespace twinlog::mirror {

// Gives every slot to one member, given what each holds now. Shares of links differ by one slot at most, no
// slot moves that need not, and each share is spread evenly, so that a topic's partitions are too.
// REQUIRES: there is a member.
std::vector<Slots> assign_slots(const std::vector<Slots>& held);

}  // namespace twinlog::mirror
