#include "common/io/event.h"

#include <asio/io_context.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

#include "common/io/loop.h"

namespace twinlog::io {

// Lives in the waiting task's frame, and is on the event's list for as long as `event` is set.
struct Event::Waiter {
  Waiter(Event& owner, Instant deadline)
      : event(&owner), previous(owner.last_), timer(Loop::current().context(), deadline) {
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

  Event* event;
  Waiter* previous;
  Waiter* next = nullptr;
  asio::steady_timer timer;
};

void Event::notify() noexcept {
  while (Waiter* waiter = first_) {
    waiter->leave();
    waiter->timer.cancel();
  }
}

Task<> Event::wait() { co_await wait_until(Instant::max()); }

Task<bool> Event::wait_until(Instant deadline) {
  Waiter waiter{*this, deadline};
  std::error_code cancelled;
  auto token = asio::redirect_error(asio::use_awaitable, cancelled);
  co_await waiter.timer.async_wait(token);
  co_return waiter.event == nullptr;
}

}  // namespace twinlog::io
