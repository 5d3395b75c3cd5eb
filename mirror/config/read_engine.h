#pragma once

#include <optional>
#include <string>

#include "mirror/config/document.h"
#include "mirror/config/embedded_engine.h"

namespace twinlog::mirror {

// Nothing unless the site's engine is enabled. What the engine refuses is reported at the line that gave it.
std::optional<EmbeddedEngine> read_engine(Document& document, const std::string& alias);

}  // namespace twinlog::mirror
