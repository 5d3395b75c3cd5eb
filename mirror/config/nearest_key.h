#pragma once

#include <optional>
#include <string>

#include "mirror/config/key_path.h"

namespace twinlog::mirror {

// The working key that an unknown one is most likely a slip for: a typing error in its name or its prefix,
// words in another order, or a word left out. Nothing if no key is near.
std::optional<std::string> nearest_key(const std::string& spelling, const Topology& topology);

}  // namespace twinlog::mirror
