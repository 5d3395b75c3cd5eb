#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "common/base/clock.h"

namespace twinlog::mirror {

// The sum of all delays so far, and the extremes of the recent ones. Reads no clock.
class Delays {
 public:
  // Extremes count for one to two of these.
  static constexpr Duration window{30'000};

  struct Range {
    Duration least;
    Duration most;
  };

  // The delays are taken to be spread evenly over the range. One below zero, from a skewed clock, is zero.
  void add(Range range, std::int64_t count, Timestamp now) {
    range = {std::max(range.least, Duration{0}), std::max(range.most, Duration{0})};
    count_ += count;
    sum_seconds_ +=
        std::chrono::duration<double>{range.least + range.most}.count() / 2 * static_cast<double>(count);
    const std::int64_t number = now.time_since_epoch() / window;
    Window& current = windows_.at(static_cast<std::size_t>(number) % windows_.size());
    current = {number, current.number == number ? merge(current.range, range) : range};
  }

  void merge(const Delays& other) {
    count_ += other.count_;
    sum_seconds_ += other.sum_seconds_;
    for (std::size_t index = 0; index < windows_.size(); ++index) {
      Window& own = windows_.at(index);
      const Window& theirs = other.windows_.at(index);
      if (theirs.number == own.number) own.range = merge(own.range, theirs.range);
      if (theirs.number > own.number) own = theirs;
    }
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] double sum_seconds() const { return sum_seconds_; }
  [[nodiscard]] std::optional<Range> recent(Timestamp now) const {
    std::optional<Range> found;
    for (const auto& [number, range] : windows_) {
      if (number + 1 >= now.time_since_epoch() / window) found = merge(found.value_or(range), range);
    }
    return found;
  }

 private:
  struct Window {
    std::int64_t number = -2;
    Range range{};
  };

  static Range merge(Range a, Range b) { return {std::min(a.least, b.least), std::max(a.most, b.most)}; }

  std::int64_t count_ = 0;
  double sum_seconds_ = 0;
  std::array<Window, 2> windows_;
};

}  // namespace twinlog::mirror
