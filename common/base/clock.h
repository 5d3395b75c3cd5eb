#pragma once

#include <chrono>
#include <cstdint>

namespace twinlog {

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::steady_clock::time_point;  // For deadlines; never stored.
using Timestamp = std::chrono::sys_time<Duration>;      // Wall time, as Kafka stores it.

inline constexpr Timestamp no_timestamp{Duration{-1}};

inline Instant steady_now() { return std::chrono::steady_clock::now(); }
inline Timestamp wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
constexpr std::int64_t epoch_ms(Timestamp time) { return time.time_since_epoch().count(); }

}  // namespace twinlog
