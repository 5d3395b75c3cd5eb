#pragma once

#include <optional>

#include "common/io/loop.h"

namespace twinlog {

template <class T>
Task<> keep_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await std::move(task));
}

// Runs the task on a loop of its own.
template <class T>
T await(Task<T> task) {
  std::optional<T> result;
  io::run_to_end(keep_result(std::move(task), result));
  return std::move(*result);
}

}  // namespace twinlog
