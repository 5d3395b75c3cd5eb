#pragma once

#include <cstdint>
#include <string_view>

#include "common/protocol/field.h"

namespace twinlog::protocol {

// One kind of request. Each request type has this as `api`, and names its response as `Response`.
struct Api {
  std::int16_t key = 0;
  std::string_view name;
  Versions versions;  // Those that the declaration covers.
  Version flexible_since = never;

  [[nodiscard]] constexpr Format format(Version version) const {
    return {version, version >= flexible_since};
  }
};

inline constexpr std::int16_t api_versions_key = 18;

}  // namespace twinlog::protocol
