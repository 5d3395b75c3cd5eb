// All that is built on fibers and needs no thread, socket or clock of its own.

#include "common/io/scope.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/io/fiber.h"

namespace twinlog::io {
namespace {

Task<> keep_first_exception(Task<> task, std::exception_ptr& first) {
  try {
    co_await std::move(task);
  } catch (...) {
    if (!first) first = std::current_exception();
  }
}

}  // namespace

void Scope::spawn(Task<> task) { Fiber::start(*this, std::move(task)); }

void Scope::cancel() noexcept {
  while (!empty()) fibers_.back()->end();
}

Task<> Scope::join() {
  while (!empty()) co_await emptied_.wait();
}

void Loop::spawn(Task<> task) {
  post([this, waiting = std::make_shared<Task<>>(std::move(task))] { tasks_.spawn(std::move(*waiting)); });
}

void Loop::cancel_tasks() {
  while (!fibers_.empty()) fibers_.back()->end();
}

Task<> sleep_for(Duration time) {
  Event never;
  co_await never.wait_for(time);
}

Task<> yield() {
  Fiber::current()->resume_soon();
  co_await suspend;
}

Task<> all_of(std::vector<Task<>> tasks) {
  std::exception_ptr first;
  Scope scope;
  for (Task<>& task : tasks) scope.spawn(keep_first_exception(std::move(task), first));
  co_await scope.join();
  if (first) std::rethrow_exception(first);
}

Task<> for_each_index(std::size_t count, std::size_t at_once, std::function<Task<>(std::size_t)> step) {
  std::size_t next = 0;
  std::optional<Error> first;
  const auto take_turns = [&]() -> Task<> {
    while (next < count) {
      const std::optional<Error> failure = co_await error_of(step(next++));
      if (!first) first = failure;
    }
  };
  std::vector<Task<>> takers;
  while (takers.size() < std::min(at_once, count)) takers.push_back(take_turns());
  co_await all_of(std::move(takers));
  throw_if_failed(first);
}

Task<std::optional<Error>> error_of(Task<> task) {
  try {
    co_await std::move(task);
  } catch (const Error& failure) {
    co_return failure;
  }
  co_return std::nullopt;
}

}  // namespace twinlog::io
