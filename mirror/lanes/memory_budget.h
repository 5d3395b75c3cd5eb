#pragma once

#include <cstddef>
#include <memory>

#include "common/io/mutex.h"

namespace twinlog::mirror {

// Counts the bytes of records that one loop holds.
class MemoryBudget {
 public:
  // The bytes count until the last copy is destroyed, which may be after the budget is.
  using Share = std::shared_ptr<const void>;

  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  // For bytes that are in memory already. Never refuses.
  [[nodiscard]] Share take(std::size_t bytes) {
    shared_->used += bytes;
    return {nullptr, [shared = shared_, bytes](const void*) {
              shared->used -= bytes;
              shared->freed.notify();
            }};
  }
  // Waits for room, in the order of asking. More than the limit is admitted when nothing else is held.
  Task<Share> admit(std::size_t bytes) {
    const auto turn = co_await admitting_.lock();
    while (!has_room(bytes)) co_await shared_->freed.wait();
    co_return take(bytes);
  }
  [[nodiscard]] bool has_room(std::size_t bytes) const {
    return shared_->used == 0 || shared_->used + bytes <= limit_;
  }
  [[nodiscard]] std::size_t limit() const { return limit_; }

 private:
  struct Shared {
    std::size_t used = 0;
    io::Event freed;
  };

  std::size_t limit_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  io::Mutex admitting_;
};

}  // namespace twinlog::mirror
