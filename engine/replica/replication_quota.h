#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "common/base/clock.h"

namespace twinlog::engine {

// Limits the average rate of replication. Any amount may pass once the rate covers the earlier bytes, so no
// batch is too large. Reads no clock.
class ReplicationQuota {
 public:
  // A new rate starts afresh, so that a cancelled reassignment does not delay the next.
  void set_rate(std::int64_t bytes_a_second) {
    if (std::exchange(rate_, bytes_a_second) != bytes_a_second) debt_ = 0;
  }
  bool is_open(Instant now) {
    const std::chrono::duration<double> passed = now - std::exchange(paid_until_, now);
    debt_ = std::max(0.0, debt_ - (passed.count() * static_cast<double>(rate_)));
    return debt_ == 0;
  }
  void spend(std::int64_t bytes) { debt_ += static_cast<double>(bytes); }

 private:
  std::int64_t rate_ = 0;
  double debt_ = 0;
  Instant paid_until_;
};

// How soon to look again at what a throttle holds back.
inline constexpr Duration throttle_pause{50};

}  // namespace twinlog::engine
