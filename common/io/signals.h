#pragma once

#include <csignal>
#include <initializer_list>

namespace twinlog::io {

// Holds signals back from every thread, so that one thread can take them in its own time.
// REQUIRES: made before any other thread starts, because threads inherit what is held back.
class Signals {
 public:
  explicit Signals(std::initializer_list<int> numbers);

  // Blocks until one of them arrives, and returns its number.
  [[nodiscard]] int wait() const;

 private:
  sigset_t set_{};
};

}  // namespace twinlog::io
