#pragma once

// How much to ask of a distant broker, by how long its responses take. Does no I/O and reads no clock.

#include <algorithm>
#include <cstddef>

#include "common/base/clock.h"

namespace twinlog::mirror {

// What two round trips carry under Kafka's default of 100 KB for a socket's buffer.
inline constexpr std::size_t distant_fetch_bytes = std::size_t{240} << 10;

// Keeps a response to what one connection carries in a few round trips.
class FetchSize {
 public:
  FetchSize(std::size_t least, std::size_t most)
      : least_(std::min(least, most)), most_(most), bytes_(least_) {}

  [[nodiscard]] std::size_t least() const { return least_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  void note_response(std::size_t bytes, Instant::duration took, Duration round_trip) {
    if (bytes < bytes_ / 2) return;  // The broker may have waited for records.
    if (took * 2 < round_trip * 3) bytes_ = std::min(std::max(bytes_, bytes + (bytes / 2)), most_);
    if (took > round_trip * 4) bytes_ = std::max(bytes_ - (bytes_ / 8), least_);
  }

 private:
  std::size_t least_;
  std::size_t most_;
  std::size_t bytes_;
};

// How many fetches may be under way. That doubles with each round of responses, and falls once they queue up,
// since more of them add nothing to a line that is full.
class FetchesInFlight {
 public:
  [[nodiscard]] std::size_t allowed() const { return allowed_; }
  void note_response(std::size_t bytes, Instant::duration took, Duration round_trip, std::size_t most) {
    constexpr std::size_t least_window = std::size_t{64} << 10;
    constexpr std::size_t slow_start_round_trips = 6;
    constexpr Duration slack{100};
    const auto round_trips = static_cast<Duration::rep>(slow_start_round_trips + (bytes / least_window));
    const bool has_queued = took > (round_trip * round_trips) + slack;
    allowed_ = std::max(std::min(has_queued ? allowed_ - 1 : allowed_ + 1, most), fewest);
  }
  void note_failure() { allowed_ = std::max(allowed_ / 2, fewest); }

 private:
  static constexpr std::size_t fewest = 2;

  std::size_t allowed_ = 8;
};

}  // namespace twinlog::mirror
