#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>

#include "common/base/clock.h"

namespace twinlog::mirror {

// Whether a failover now would be safe. The numbers are the exit status of `twinlog status --check`.
enum class FlowVerdict : std::uint8_t { ready = 0, at_risk = 1, unknown = 2 };

inline std::string_view name(FlowVerdict verdict) {
  constexpr std::array<std::string_view, 3> names{"ready", "at risk", "unknown"};
  return names.at(static_cast<std::size_t>(verdict));
}

// A flow's status in short, for metrics.
struct Readiness {
  FlowVerdict verdict = FlowVerdict::unknown;
  std::map<std::string_view, std::int64_t> risks;  // How many of each kind.
  Instant good_until;                              // After this the verdict is unknown.
};

}  // namespace twinlog::mirror
