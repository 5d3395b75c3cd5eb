#pragma once

#include "common/base/clock.h"
#include "common/io/task.h"

namespace twinlog::io {

// A condition variable for the tasks of one loop. A notification with no waiter is not remembered,
// so wait in a loop that tests the condition. Destroying it wakes its waiters.
class Event {
 public:
  Event() = default;
  ~Event() { notify(); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  // Wakes every waiter, after the caller has suspended or returned.
  void notify() noexcept;
  Task<> wait();
  // False if the deadline came first.
  Task<bool> wait_until(Instant deadline);
  Task<bool> wait_for(Duration time) { return wait_until(steady_now() + time); }

 private:
  struct Waiter;
  Waiter* first_ = nullptr;
  Waiter* last_ = nullptr;
};

}  // namespace twinlog::io
