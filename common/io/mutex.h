#pragma once

#include <cstdint>
#include <memory>

#include "common/io/event.h"

namespace twinlog::io {

// Lets the tasks of one loop through one at a time, in the order in which they came.
class Mutex {
 public:
  struct Unlock {
    void operator()(Mutex* mutex) const {
      ++mutex->serving_;
      mutex->unlocked_.notify();
    }
  };
  using Lock = std::unique_ptr<Mutex, Unlock>;

  Task<Lock> lock() {
    const std::uint64_t ticket = tickets_++;
    while (serving_ != ticket) co_await unlocked_.wait();
    co_return Lock{this};
  }

 private:
  std::uint64_t tickets_ = 0;
  std::uint64_t serving_ = 0;
  Event unlocked_;
};

}  // namespace twinlog::io
