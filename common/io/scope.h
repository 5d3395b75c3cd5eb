#pragma once

#include <list>

#include "common/io/event.h"
#include "common/io/task.h"

namespace twinlog::io {

// Owns the tasks that run beside their spawner, on one loop. Declare it after all that they use.
// An exception that escapes one of them comes out of Loop::run().
class Scope {
 public:
  Scope() = default;
  ~Scope() { cancel(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // Runs the task on the current loop. This returns when the task first suspends.
  void spawn(Task<> task);
  // Destroys each task where it is suspended, and blocks for work that it has offloaded.
  // A task that is running meanwhile is destroyed when it next suspends.
  void cancel() noexcept;
  // Returns when no task is left.
  Task<> join();
  [[nodiscard]] bool empty() const { return fibers_.empty(); }

 private:
  friend class Fiber;

  std::list<Fiber*> fibers_;
  Event emptied_;
};

}  // namespace twinlog::io
