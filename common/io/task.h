#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace twinlog {

template <class T = void>
class Task;

namespace io {

class Fiber;

// What Fiber::resume() runs next, and where it parks. Frames hand over through these and never call each
// other, so a long loop of awaits does not grow the stack in a build without tail calls.
constinit inline thread_local std::coroutine_handle<> next_frame;
constinit inline thread_local std::coroutine_handle<> parked_frame;

// `co_await suspend` waits for Fiber::resume(). It is for this library; other code waits on an Event.
struct Suspend : std::suspend_always {
  void await_suspend(std::coroutine_handle<> frame) const noexcept { parked_frame = frame; }
};
inline constexpr Suspend suspend{};

struct PromiseBase {
  struct ReturnToCaller : std::suspend_always {
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> frame) const noexcept {
      next_frame = frame.promise().caller;
    }
  };

  std::suspend_always initial_suspend() const noexcept { return {}; }
  ReturnToCaller final_suspend() const noexcept { return {}; }
  void unhandled_exception() noexcept { failure = std::current_exception(); }
  template <class T>
  Task<T> await_transform(Task<T> task) const noexcept {
    return task;
  }
  Suspend await_transform(Suspend /*tag*/) const noexcept { return {}; }

  std::coroutine_handle<> caller;
  std::exception_ptr failure;
};

template <class T>
struct Promise : PromiseBase {
  Task<T> get_return_object() { return Task<T>{*this}; }
  template <class Value = T>
  void return_value(Value&& value) {
    result.emplace(std::forward<Value>(value));
  }

  std::optional<T> result;
};

template <>
struct Promise<void> : PromiseBase {
  Task<> get_return_object();
  void return_void() const noexcept {}
};

}  // namespace io

// A coroutine that starts when it is awaited, or spawned in an io::Scope. References passed to it must
// outlive it. It may be cancelled at any co_await, so it undoes what it must in destructors.
//
// GCC 12 destroys lambdas and braced aggregates twice when they are temporaries inside a co_await
// expression, and mishandles co_await inside `?:`, `&&` and `||`. Name such values first.
template <class T>
class [[nodiscard]] Task {
 public:
  using promise_type = io::Promise<T>;

  Task() = default;
  explicit Task(promise_type& promise) : frame_(std::coroutine_handle<promise_type>::from_promise(promise)) {}
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Task& operator=(Task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_) frame_.destroy();
  }

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> caller) const noexcept {
    frame_.promise().caller = caller;
    io::next_frame = frame_;
  }
  T await_resume() {
    const Task finished = std::move(*this);
    promise_type& promise = finished.frame_.promise();
    if (promise.failure) std::rethrow_exception(promise.failure);
    if constexpr (!std::is_void_v<T>) return std::move(*promise.result);
  }

 private:
  friend class io::Fiber;

  std::coroutine_handle<promise_type> frame_;
};

inline Task<> io::Promise<void>::get_return_object() { return Task<>{*this}; }

}  // namespace twinlog
