#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>

#include "common/io/loop.h"

namespace twinlog::io {

// Lets the tasks of one loop through one at a time, in the order in which they came.
class Mutex {
 public:
  struct Unlock {
    void operator()(Mutex* mutex) const {
      mutex->queue_.erase(ticket);
      mutex->unlocked_.notify();
    }
    std::uint64_t ticket;
  };
  using Lock = std::unique_ptr<Mutex, Unlock>;

  Task<Lock> lock() {
    const Unlock place{tickets_++};
    Lock held{this, place};
    queue_.insert(place.ticket);
    while (*queue_.begin() != place.ticket) co_await unlocked_.wait();
    co_return held;
  }
  [[nodiscard]] bool is_locked() const { return !queue_.empty(); }

 private:
  std::uint64_t tickets_ = 0;
  std::set<std::uint64_t> queue_;
  Event unlocked_;
};

// Those who come while the work is under way share its outcome, and do not each wait for a run of their own.
class SingleFlight {
 public:
  Task<> run(Task<> work) {
    const std::uint64_t before = runs_;
    const auto lock = co_await running_.lock();
    if (runs_ == before) {
      failure_ = co_await error_of(std::move(work));
      ++runs_;
    }
    throw_if_failed(failure_);
  }

 private:
  Mutex running_;
  std::uint64_t runs_ = 0;
  std::optional<Error> failure_;
};

}  // namespace twinlog::io
