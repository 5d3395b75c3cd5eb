#pragma once

#include "mirror/config/flow_keys.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

// Resolves no secret.
bool has_registry(const Document& document, const std::string& alias);
RegistrySettings read_registry(Document& document, const std::string& alias);

}  // namespace twinlog::mirror
