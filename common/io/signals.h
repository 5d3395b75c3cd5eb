#pragma once

#include <csignal>
#include <initializer_list>

#include "common/base/clock.h"

namespace twinlog::io {

// Holds signals back from every thread, so that one thread can take them in its own time.
// Make it before any other thread starts, because threads inherit what is held back.
class Signals {
 public:
  explicit Signals(std::initializer_list<int> numbers);

  // Blocks until one of them arrives, and returns its number.
  [[nodiscard]] int wait() const;
  // The same, or 0 if none arrives in time.
  [[nodiscard]] int wait_for(Duration time) const;

 private:
  sigset_t set_{};
};

}  // namespace twinlog::io
