#pragma once

#include "engine/settings/settings.h"

namespace twinlog::engine {

// The listeners for clients, from `listeners` and its companions or from the older `host.name` and `port`.
// Controller listeners are left out: a standalone node has nobody to talk to on them.
std::vector<ListenerSettings> read_listeners(const Properties& properties, std::vector<KeyProblem>& errors);

}  // namespace twinlog::engine
