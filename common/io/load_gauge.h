#pragma once

#include <chrono>

#include "common/base/clock.h"

namespace twinlog::io {

// Tells whether some kind of work has recently taken so much time that it needs more than one thread.
// Until that is known, it is taken to.
class LoadGauge {
 public:
  static constexpr Duration period{200};

  explicit LoadGauge(Instant now) : began_(now) {}

  // The work may have run on any thread.
  void add(std::chrono::nanoseconds spent, Instant now) {
    spent_ += spent;
    const auto passed = now - began_;
    if (passed < period) return;
    is_heavy_ = spent_ * 5 > passed * 2;
    spent_ = {};
    began_ = now;
  }
  [[nodiscard]] bool is_heavy() const { return is_heavy_; }

 private:
  Instant began_;
  std::chrono::nanoseconds spent_{};
  bool is_heavy_ = true;
};

}  // namespace twinlog::io
