#pragma once

#include <string>
#include <vector>

#include "mirror/config/document.h"
#include "mirror/config/key_path.h"

namespace twinlog::mirror {

// Reports each line that does nothing, or not what it seems to. Resolves no provider's value.
// Returns the keys that are right but tune something that Twinlog does not have.
std::vector<std::string> review_entries(Document& document, const Topology& topology);

}  // namespace twinlog::mirror
