#pragma once

#include "common/io/loop.h"

namespace twinlog {

// Runs the task on a loop of its own.
template <class T>
T await(Task<T> task) {
  return io::run_to_end(std::move(task));
}

}  // namespace twinlog
