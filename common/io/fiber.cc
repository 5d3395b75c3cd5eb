#include "common/io/fiber.h"

#include "common/base/require.h"
#include "common/io/busy_time.h"

namespace twinlog::io {
namespace {

thread_local Fiber* running_fiber = nullptr;

}  // namespace

void Fiber::start(Scope& scope, Task<> task) {
  const auto fiber = std::make_shared<Fiber>();
  fiber->parked_ = task.frame_;
  fiber->task_ = std::move(task);
  fiber->scope_ = &scope;
  fiber->in_scope_ = scope.fibers_.insert(scope.fibers_.end(), fiber.get());
  fiber->in_loop_ = fiber->loop_->fibers_.insert(fiber->loop_->fibers_.end(), fiber);
  fiber->resume();
}

std::shared_ptr<Fiber> Fiber::current() { return running_fiber->shared_from_this(); }

void Fiber::resume() {
  if (has_ended() || loop_->is_halted_) return;
  require(!is_running_);
  const Loop::Entered entered{*loop_};
  Fiber* outer = std::exchange(running_fiber, this);
  is_running_ = true;
  if (busy_since_) busy_since_ = steady_now();
  for (next_frame = parked_; next_frame;) std::exchange(next_frame, {}).resume();
  parked_ = parked_frame;
  if (busy_since_) busy_time_ += steady_now() - *busy_since_;
  is_running_ = false;
  running_fiber = outer;
  if (const std::exception_ptr& failure = task_.frame_.promise().failure)
    loop_->post([failure] { std::rethrow_exception(failure); });
  if (task_.frame_.done() || has_ended()) end();
}

Instant::duration Fiber::take_busy_time() {
  const Instant now = steady_now();
  return std::exchange(busy_time_, {}) + (now - std::exchange(busy_since_, now).value_or(now));
}

Instant::duration take_busy_time() { return running_fiber->take_busy_time(); }

void Fiber::resume_soon() {
  loop_->post([self = shared_from_this()] { self->resume(); });
}

// It leaves its scope first, since destroying the task may destroy that too.
void Fiber::end() noexcept {
  const auto self = shared_from_this();
  if (Scope* scope = std::exchange(scope_, nullptr)) {
    loop_->fibers_.erase(in_loop_);
    scope->fibers_.erase(in_scope_);
    if (scope->empty()) scope->emptied_.notify();
  }
  if (!is_running_) task_ = {};
}

}  // namespace twinlog::io
