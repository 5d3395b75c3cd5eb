#include "common/io/loop.h"

#include <algorithm>
#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <future>
#include <optional>
#include <thread>

#include "common/base/require.h"
#include "common/io/fiber.h"
#include "common/io/load_gauge.h"

namespace twinlog::io {
namespace {

unsigned threads_of(Pool kind) {
  return kind != Pool::computing ? 4 : std::clamp(std::thread::hardware_concurrency(), 1U, 32U);
}

thread_local Loop* running_loop = nullptr;

struct Context : asio::io_context {
  Context() : asio::io_context(1) {}
  using asio::io_context::shutdown;
};

// Offloaded work uses its task's frame, so cancelling the task waits for it.
struct Offloaded {
  std::future<void> result;

  ~Offloaded() {
    if (result.valid()) result.wait();
  }
};

Task<> run_and_stop(Task<> task) {
  co_await std::move(task);
  Loop::current().stop();
}

}  // namespace

struct Loop::State {
  Context context;
  std::array<std::optional<asio::thread_pool>, 3> pools;  // Each starts at its first use.
  LoadGauge computing{steady_now()};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() { abandon(); }

void Loop::run() {
  struct Current {
    Loop* outer;
    ~Current() { running_loop = outer; }
  } const current{std::exchange(running_loop, this)};
  const auto idle_is_not_done = asio::make_work_guard(state_->context);
  state_->context.run();
}

void Loop::abandon() {
  for (auto& pool : state_->pools) {
    if (pool) pool->join();
  }
  cancel_tasks();
  state_->context.shutdown();
}

void Loop::stop() { state_->context.stop(); }
void Loop::post(std::function<void()> work) { asio::post(context(), std::move(work)); }

Loop::Timer Loop::call_at(Instant time, std::function<void()> action) {
  auto timer = std::make_shared<asio::steady_timer>(context(), time);
  timer->async_wait([alive = std::weak_ptr{timer}, action = std::move(action)](std::error_code /*error*/) {
    if (!alive.expired()) action();
  });
  return timer;
}

Loop& Loop::current() {
  require(running_loop != nullptr);
  return *running_loop;
}

asio::io_context& Loop::context() { return state_->context; }

Task<> offload(std::function<void()> work, Pool kind) {
  Loop& loop = Loop::current();
  auto& pool = loop.state_->pools.at(static_cast<std::size_t>(kind));
  if (!pool) pool.emplace(threads_of(kind));
  std::packaged_task<void()> job{std::ref(work)};
  Offloaded offloaded{job.get_future()};
  asio::post(*pool, [job = std::move(job), fiber = Fiber::current()]() mutable {
    job();
    fiber->resume_soon();
  });
  co_await suspend;
  offloaded.result.get();
}

Task<> compute(std::function<void()> work) {
  LoadGauge& gauge = Loop::current().state_->computing;
  std::chrono::nanoseconds spent{};
  const std::function<void()> timed = [&] {
    const auto began = std::chrono::steady_clock::now();
    work();
    spent = std::chrono::steady_clock::now() - began;
  };
  if (gauge.is_heavy()) {
    co_await offload(timed, Pool::computing);
  } else {
    timed();
  }
  gauge.add(spent, steady_now());
}

void run_to_end(Task<> task) {
  Loop loop;
  loop.spawn(run_and_stop(std::move(task)));
  loop.run();
}

}  // namespace twinlog::io
