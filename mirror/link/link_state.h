#pragma once

#include <array>
#include <string_view>

#include "mirror/link/delays.h"

namespace twinlog::mirror {

// A link that has lag and makes no progress for this long is stalled.
inline constexpr Duration stalled_after{30'000};

enum class LinkState : std::uint8_t { copying, starting, no_worker, held_back, stalled, paused, promoted };

inline std::string_view name(LinkState state) {
  constexpr std::array<std::string_view, 7> names{"copying", "starting", "no worker", "held back",
                                                  "stalled", "paused",   "promoted"};
  return names.at(static_cast<std::size_t>(state));
}

// What one worker has moved for a link.
struct LinkTraffic {
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  Delays age;                            // From a record's timestamp until it was read.
  Delays latency;                        // And until the target acknowledged it.
  Timestamp last_copied = no_timestamp;  // The timestamp of the last record that was.
};

}  // namespace twinlog::mirror
