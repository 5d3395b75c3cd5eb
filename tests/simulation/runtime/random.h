#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "common/base/clock.h"
#include "common/base/require.h"

namespace twinlog::simulation {

// Choices that follow from a seed. It uses none of the standard distributions, whose results differ between
// libraries. Draw at most once in an expression, since compilers order arguments differently.
class Random {
 public:
  explicit Random(std::uint64_t seed) : generator_(seed) {}

  std::uint64_t bits() { return generator_(); }
  // Both ends are possible.
  template <std::integral T>
  T between(T least, T most) {
    return least + static_cast<T>(bits() % (static_cast<std::uint64_t>(most - least) + 1));
  }
  Duration between(Duration least, Duration most) { return Duration{between(least.count(), most.count())}; }
  std::chrono::microseconds microseconds_up_to(std::int64_t most) {
    return std::chrono::microseconds{between<std::int64_t>(1, most)};
  }
  bool percent(int chance) { return between(1, 100) <= chance; }
  // REQUIRES: there is an item.
  auto& pick(auto& items) {
    require(!std::empty(items));
    return *std::next(items.begin(), between(0L, std::ssize(items) - 1));
  }
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return pick(items);
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace twinlog::simulation
