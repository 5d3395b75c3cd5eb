#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include <utility>
#include "common/base/clock.h"

namespace twinlog {

// Limits the average rate of reading. Bytes are paid for after they come, since a batch cannot be cut. Reads
// no clock.
class Throttle {
 public:
  // `credit` is how much unused time may be made up for.
  explicit Throttle(Duration credit = Duration{500}) : credit_(credit) {}

  // How soon to look again at what a throttle holds back.
  static constexpr Duration poll_interval{50};

  // Zero is no limit. What is owed is then paid at the new rate.
  void set_rate(std::int64_t bytes_per_second, Instant now) {
    if (bytes_per_second == rate_) return;
    const double owed = std::max(Seconds{paid_until_ - now}.count(), 0.0) * static_cast<double>(rate_);
    rate_ = bytes_per_second;
    paid_until_ = now;
    charge(static_cast<std::size_t>(owed), now);
  }

  // As set_rate(), but a new rate forgives what is owed.
  void restart_at_rate(std::int64_t bytes_per_second) {
    if (std::exchange(rate_, bytes_per_second) != bytes_per_second) paid_until_ = {};
  }

  void charge(std::size_t bytes, Instant now) {
    if (rate_ == 0) return;
    const Seconds cost{static_cast<double>(bytes) / static_cast<double>(rate_)};
    paid_until_ = std::max(paid_until_, now - credit_) + std::chrono::round<Instant::duration>(cost);
  }

  // When more may be read.
  [[nodiscard]] Instant due() const { return paid_until_; }
  // How much to read at once, for an even pace.
  [[nodiscard]] std::size_t portion() const {
    return rate_ == 0 ? std::numeric_limits<std::size_t>::max() : static_cast<std::size_t>(rate_ / 4);
  }

 private:
  using Seconds = std::chrono::duration<double>;

  Duration credit_;
  std::int64_t rate_ = 0;
  Instant paid_until_;
};

}  // namespace twinlog
