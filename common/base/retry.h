#pragma once

#include <algorithm>
#include <optional>

#include "common/base/clock.h"

namespace twinlog {

// Failures in a row of something that is tried again: the exponential backoff, and when to tell the operator.
class Retry {
 public:
  // Longer than a site takes to replace a dead leader or coordinator.
  static constexpr Duration timeout{30'000};

  Retry() = default;
  explicit Retry(Duration first_wait) : first_wait_(first_wait) {}

  // Returns how long to wait. The wait doubles, up to `longest`.
  Duration failed(Instant now, Duration longest) {
    if (!since_) since_ = now;
    wait_ = std::min(std::max(wait_ * 2, first_wait_), longest);
    return wait_;
  }
  void succeeded() { *this = Retry{first_wait_}; }
  // Time spent on an outage that was reported elsewhere does not count against this.
  void excuse(Instant now) { since_ = now; }

  [[nodiscard]] bool is_failing() const { return since_.has_value(); }
  [[nodiscard]] bool has_lasted(Duration time, Instant now) const { return since_ && now - *since_ >= time; }

 private:
  Duration first_wait_{50};
  std::optional<Instant> since_;
  Duration wait_{0};
};

}  // namespace twinlog
