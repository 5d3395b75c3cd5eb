#pragma once

// How a process notices that one of its event loops is stuck.

#include <string>

#include "common/base/clock.h"
#include "common/io/task.h"

namespace twinlog::io {

inline constexpr Duration watchdog_interval{1000};

// Shows that the current loop turns, until that abandons its tasks. Its thread takes the name too.
Task<> feed_watchdog(std::string name);

struct LoopDelay {
  std::string loop;
  Duration length{};
};

// Of the loop that has not turned for longest. May be called from any thread.
LoopDelay longest_loop_delay();

}  // namespace twinlog::io
