#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string_view>

#include "common/base/clock.h"
#include "common/client/site_settings.h"

namespace twinlog::mirror {

// Whether a failover now would be safe. The numbers are the exit status of `twinlog status --check`.
enum class FlowVerdict : std::uint8_t { ready = 0, at_risk = 1, unknown = 2 };

inline std::string_view name(FlowVerdict verdict) {
  constexpr std::array<std::string_view, 3> names{"ready", "at risk", "unknown"};
  return names.at(static_cast<std::size_t>(verdict));
}

// Gives a source only a short time to respond, so that a status does not wait long for one that is gone.
inline void limit_source_wait(client::SiteSettings& site) {
  constexpr Duration longest_wait{5000};
  site.connect_timeout = std::min(site.connect_timeout, longest_wait);
  site.request_timeout = std::min(site.request_timeout, longest_wait);
}

// A flow's status in short, for metrics.
struct Readiness {
  FlowVerdict verdict = FlowVerdict::unknown;
  std::map<std::string_view, std::int64_t> risks;  // How many of each kind.
  Instant good_until;                              // After this the verdict is unknown.
};

}  // namespace twinlog::mirror
