#pragma once

#include <cstddef>
#include <memory>

#include "common/io/event.h"

namespace twinlog::mirror {

// Counts the bytes that one loop's fetches hold. It never refuses, so that an oversize batch is
// always admitted; those who can wait for room do.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  // The bytes count until the last copy of the result is destroyed, which may be after the budget is.
  [[nodiscard]] std::shared_ptr<const void> take(std::size_t bytes) {
    shared_->used += bytes;
    return {nullptr, [shared = shared_, bytes](const void*) {
              shared->used -= bytes;
              shared->freed.notify();
            }};
  }
  [[nodiscard]] bool has_room(std::size_t bytes) const {
    return shared_->used == 0 || shared_->used + bytes <= limit_;
  }
  [[nodiscard]] std::size_t limit() const { return limit_; }
  Task<> until_freed() { return shared_->freed.wait(); }

 private:
  struct Shared {
    std::size_t used = 0;
    io::Event freed;
  };

  std::size_t limit_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace twinlog::mirror
