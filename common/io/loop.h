#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include <list>
#include <optional>
#include <utility>
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/io/scope.h"
#include "common/io/task.h"

namespace asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name
}

namespace twinlog::io {

// A loop has a pool for work that waits, such as a sync, and one for reads of old data, which must never
// delay a sync. Work that only computes goes to one pool for the whole process.
enum class Pool : std::uint8_t { blocking, computing, reading };

// One thread's event loop. All that runs on it shares state without locks.
//
// To end one: stop(), let run() return, abandon() the unfinished tasks, destroy the objects that they
// used, and only then destroy the loop.
class Loop {
 public:
  Loop();
  // A loop that `host` runs, beside others. Make and destroy it on that thread, and do not run() it. Where
  // run() would return or throw, the host calls `on_end` with the exception, if any. That may destroy it.
  Loop(Loop& host, std::function<void(std::exception_ptr)> on_end);
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  // Serves until stop(). An exception that escapes a spawned task comes out here.
  void run();
  // Destroys every unfinished task where it is suspended, after waiting for offloaded work.
  void abandon();

  // These three may be called from any thread.
  void stop();
  void post(std::function<void()> work);
  // The task belongs to the loop itself. That is for its owner; all other code spawns in a Scope.
  void spawn(Task<> task);

  // Destroying it cancels the call.
  using Timer = std::shared_ptr<void>;
  [[nodiscard]] Timer call_at(Instant time, std::function<void()> action);

  // The loop that is running on this thread.
  static Loop& current();
  asio::io_context& context();

 private:
  friend Task<> offload(std::function<void()> work, Pool kind);
  friend Task<> compute(std::function<void()> work);
  friend class Fiber;
  struct State;

  // Makes a loop the current one for as long as it lasts.
  struct Entered {
    explicit Entered(Loop& loop) : outer(std::exchange(running, &loop)) {}
    ~Entered() { running = outer; }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

    Loop* outer;
  };

  void cancel_tasks();

  static constinit inline thread_local Loop* running = nullptr;

  std::shared_ptr<State> state_;
  std::atomic<bool> is_halted_ = false;       // It has stopped, although its host goes on.
  std::list<std::shared_ptr<Fiber>> fibers_;  // Of every scope.
  Scope tasks_;
};

Task<> sleep_for(Duration time);
// Lets other ready work run.
Task<> yield();
// Runs work on one of the loop's pools and resumes on the loop, rethrowing what it threw.
Task<> offload(std::function<void()> work, Pool kind = Pool::blocking);
// Runs a millisecond or so of work: on the loop while such work is light, since waking another thread costs
// about a tenth as much again, and otherwise on the computing pool.
Task<> compute(std::function<void()> work);
// Runs the tasks at once and waits for all of them, then rethrows the first failure.
Task<> all_of(std::vector<Task<>> tasks);

// Runs `step` for each index below `count`, at most `at_once` at a time. Every index has its turn, and then
// the first Error is rethrown.
Task<> for_each_index(std::size_t count, std::size_t at_once, std::function<Task<>(std::size_t)> step);
// Runs the task, and returns the Error that it throws.
Task<std::optional<Error>> error_of(Task<> task);

// Runs one task to its end on a loop of its own, for commands and tests. Rethrows its failure.
void run_to_end(Task<> task);

template <class T>
Task<> store_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await std::move(task));
}

template <class T>
T run_to_end(Task<T> task) {
  std::optional<T> result;
  run_to_end(store_result(std::move(task), result));
  return std::move(*result);
}

}  // namespace twinlog::io
