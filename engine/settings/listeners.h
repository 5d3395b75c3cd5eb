#pragma once

#include "engine/settings/settings.h"

namespace twinlog::engine {

// Fills in the listeners, and those by which the node reaches others. A standalone node leaves out its
// controller listener.
void read_listeners(Settings& settings, std::vector<Problem>& errors);

}  // namespace twinlog::engine
