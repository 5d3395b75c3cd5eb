#pragma once

#include <list>
#include <memory>

#include <optional>
#include "common/io/loop.h"

namespace twinlog::io {

// A spawned task, with the tasks that it awaits. For this library's sources only.
class Fiber : public std::enable_shared_from_this<Fiber> {
 public:
  static void start(Scope& scope, Task<> task);
  // The one that is running.
  static std::shared_ptr<Fiber> current();

  // Each ends one `co_await suspend`, and does nothing after end(). The second may be called from any thread.
  void resume();
  void resume_soon();

  void end() noexcept;
  [[nodiscard]] bool has_ended() const { return scope_ == nullptr; }

  Instant::duration take_busy_time();

 private:
  Task<> task_;
  std::coroutine_handle<> parked_;
  bool is_running_ = false;
  std::optional<Instant> busy_since_;  // Once its time is counted.
  Instant::duration busy_time_{};
  Loop* loop_ = &Loop::current();
  Scope* scope_ = nullptr;
  std::list<std::shared_ptr<Fiber>>::iterator in_loop_;
  std::list<Fiber*>::iterator in_scope_;
};

}  // namespace twinlog::io
