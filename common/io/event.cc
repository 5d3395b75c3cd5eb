#include "common/io/event.h"

#include "common/io/fiber.h"

namespace twinlog::io {

// Lives in the waiting task's frame, and is on the event's list for as long as `event` is set.
struct Event::Waiter {
  explicit Waiter(Event& owner) : event(&owner), previous(owner.last_) {
    (previous != nullptr ? previous->next : owner.first_) = this;
    owner.last_ = this;
  }
  ~Waiter() { leave(); }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  void leave() {
    if (event == nullptr) return;
    (previous != nullptr ? previous->next : event->first_) = next;
    (next != nullptr ? next->previous : event->last_) = previous;
    event = nullptr;
  }

  void wake() {
    if (fiber) std::exchange(fiber, nullptr)->resume_soon();
  }

  Event* event;
  Waiter* previous;
  Waiter* next = nullptr;
  std::shared_ptr<Fiber> fiber = Fiber::current();
};

void Event::notify() noexcept {
  while (Waiter* waiter = first_) {
    waiter->leave();
    waiter->wake();
  }
}

Task<> Event::wait() {
  Waiter waiter{*this};
  co_await suspend;
}

Task<bool> Event::wait_until(Instant deadline) {
  Waiter waiter{*this};
  Loop::Timer timer;
  if (deadline != Instant::max()) timer = Loop::current().call_at(deadline, [&waiter] { waiter.wake(); });
  co_await suspend;
  co_return waiter.event == nullptr;
}

}  // namespace twinlog::io
