#include "common/io/loop.h"

#include <algorithm>
#include <array>
#include <asio/co_spawn.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <optional>
#include <thread>

#include "common/io/event.h"
#include "common/io/load_gauge.h"

namespace twinlog::io {
namespace {

unsigned threads_of(Pool kind) {
  return kind == Pool::blocking ? 4 : std::clamp(std::thread::hardware_concurrency(), 1U, 32U);
}

thread_local Loop* running_loop = nullptr;

struct Context : asio::io_context {
  Context() : asio::io_context(1) {}
  using asio::io_context::shutdown;
};

struct Completion {
  std::size_t pending = 0;
  std::exception_ptr failure;
  Event changed;
};

Task<> run_and_count(Task<> task, std::shared_ptr<Completion> completion) {
  try {
    co_await std::move(task);
  } catch (...) {
    if (!completion->failure) completion->failure = std::current_exception();
  }
  --completion->pending;
  completion->changed.notify();
}

Task<> wait_for(Completion& completion) {
  while (completion.pending > 0) co_await completion.changed.wait();
  if (completion.failure) std::rethrow_exception(completion.failure);
}

Task<> run_and_stop(Task<> task) {
  co_await std::move(task);
  Loop::current().stop();
}

}  // namespace

struct Loop::State {
  Context context;
  std::array<std::optional<asio::thread_pool>, 2> pools;  // Each starts at its first use.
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
  state_->context.shutdown();
}

void Loop::stop() { state_->context.stop(); }
void Loop::post(std::function<void()> work) { asio::post(context(), std::move(work)); }

void Loop::spawn(Task<> task) {
  asio::co_spawn(context(), std::move(task), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
}

Loop& Loop::current() { return *running_loop; }
asio::io_context& Loop::context() { return state_->context; }

Task<> sleep_for(Duration time) {
  asio::steady_timer timer{Loop::current().context(), time};
  co_await timer.async_wait(asio::use_awaitable);
}

Task<> yield() { return asio::post(Loop::current().context(), asio::use_awaitable); }

Task<> offload(std::function<void()> work, Pool kind) {
  Loop& loop = Loop::current();
  auto& pool = loop.state_->pools.at(static_cast<std::size_t>(kind));
  if (!pool) pool.emplace(threads_of(kind));
  Completion completion{.pending = 1};
  asio::post(*pool, [&] {
    try {
      work();
    } catch (...) {
      completion.failure = std::current_exception();
    }
    loop.post([&completion] {
      completion.pending = 0;
      completion.changed.notify();
    });
  });
  co_await wait_for(completion);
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

Task<> all_of(std::vector<Task<>> tasks) {
  const auto completion = std::make_shared<Completion>();
  completion->pending = tasks.size();
  for (Task<>& task : tasks) spawn(run_and_count(std::move(task), completion));
  co_await wait_for(*completion);
}

void run_to_end(Task<> task) {
  Loop loop;
  loop.spawn(run_and_stop(std::move(task)));
  loop.run();
}

}  // namespace twinlog::io
