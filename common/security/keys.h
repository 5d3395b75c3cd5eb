#pragma once

// Shared by the readers of security settings.

#include "common/security/settings.h"

namespace twinlog::security {

// The value of the first of `keys` that has one, or else an empty string.
inline std::string value_of(const Properties& properties, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const auto found = properties.find(key);
    if (found != properties.end() && !found->second.empty()) return found->second;
  }
  return {};
}

}  // namespace twinlog::security
