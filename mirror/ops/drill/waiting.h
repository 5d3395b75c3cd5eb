#pragma once

#include <functional>

#include "common/base/error.h"
#include "common/io/loop.h"

namespace twinlog::mirror {

// Whether the operator has asked the drill to end.
using Interruption = std::function<bool()>;

inline constexpr Duration drill_tick{20};

// Asks until the condition holds or the time is up, and says which. Throws Error when it is interrupted.
inline Task<bool> poll_until(std::function<Task<bool>()> is_done, Duration limit,
                             Interruption is_interrupted) {
  for (const Instant deadline = steady_now() + limit;;) {
    if (is_interrupted()) throw Error("the drill was interrupted");
    const bool done = co_await is_done();
    if (done || steady_now() >= deadline) co_return done;
    co_await io::sleep_for(drill_tick);
  }
}

inline Task<bool> result_of(std::function<bool()> test) { co_return test(); }

// The same for a test that does not suspend.
inline Task<bool> wait_for(std::function<bool()> test, Duration limit, Interruption is_interrupted) {
  return poll_until([test = std::move(test)] { return result_of(test); }, limit, std::move(is_interrupted));
}

}  // namespace twinlog::mirror
