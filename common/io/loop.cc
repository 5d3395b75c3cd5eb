#include "common/io/loop.h"

#include <algorithm>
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

constexpr unsigned waiting_threads = 4;

asio::thread_pool& computing_pool() {
  static asio::thread_pool pool{std::clamp(std::thread::hardware_concurrency(), 1U, 32U)};
  return pool;
}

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

// Handlers hold it, and so it may outlast the loop.
struct Loop::State : std::enable_shared_from_this<State> {
  State(Loop& owner, std::shared_ptr<Context> io) : loop(&owner), context(std::move(io)) {}

  [[nodiscard]] bool has_host() const { return static_cast<bool>(on_end); }

  void run_for_host(const std::function<void()>& work) {
    if (loop == nullptr || loop->is_halted_) return;
    try {
      const Entered entered{*loop};
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
      loop->stop();
    }
  }

  // Abandoning the tasks sooner would block the host until their offloaded work is done.
  void end_when_idle() {
    constexpr Duration pause{5};
    if (loop == nullptr) return;
    if (*offloaded == 0) return on_end(failure);
    const auto timer = std::make_shared<asio::steady_timer>(*context, pause);
    timer->async_wait(
        [timer, self = shared_from_this()](std::error_code /*error*/) { self->end_when_idle(); });
  }

  // A loop with a host starts a thread for each job that waits. A pool of its own would make threads grow
  // with the loops, and a shared one would let a silent server hold up the others.
  void start(std::function<void()> job, Pool kind) {
    if (kind == Pool::computing) return asio::post(computing_pool(), std::move(job));
    if (has_host()) {
      std::erase_if(jobs,
                    [](const auto& each) { return each.wait_for(Duration{0}) == std::future_status::ready; });
      jobs.push_back(std::async(std::launch::async, std::move(job)));
      return;
    }
    auto& pool = kind == Pool::blocking ? blocking : reading;
    if (!pool) pool.emplace(waiting_threads);
    asio::post(*pool, std::move(job));
  }

  Loop* loop;  // Null once it is abandoned.
  std::shared_ptr<Context> context;
  std::function<void(std::exception_ptr)> on_end;
  std::exception_ptr failure;
  std::shared_ptr<std::atomic<int>> offloaded = std::make_shared<std::atomic<int>>(0);  // Jobs under way.
  std::optional<asio::thread_pool> blocking;  // Each starts at its first use.
  std::optional<asio::thread_pool> reading;
  std::vector<std::future<void>> jobs;
  LoadGauge computing{steady_now()};
};

Loop::Loop() : state_(std::make_shared<State>(*this, std::make_shared<Context>())) {}

Loop::Loop(Loop& host, std::function<void(std::exception_ptr)> on_end)
    : state_(std::make_shared<State>(*this, host.state_->context)) {
  state_->on_end = std::move(on_end);
}

Loop::~Loop() { abandon(); }

void Loop::run() {
  require(!state_->has_host());
  const Entered entered{*this};
  const auto idle_is_not_done = asio::make_work_guard(*state_->context);
  state_->context->run();
}

void Loop::abandon() {
  while (const int count = *state_->offloaded) state_->offloaded->wait(count);
  cancel_tasks();
  state_->loop = nullptr;
  if (!state_->has_host()) state_->context->shutdown();
}

void Loop::stop() {
  if (!state_->has_host()) return state_->context->stop();
  if (!is_halted_.exchange(true)) asio::post(context(), [state = state_] { state->end_when_idle(); });
}

void Loop::post(std::function<void()> work) {
  if (!state_->has_host()) return asio::post(context(), std::move(work));
  asio::post(context(), [state = state_, work = std::move(work)] { state->run_for_host(work); });
}

Loop::Timer Loop::call_at(Instant time, std::function<void()> action) {
  auto timer = std::make_shared<asio::steady_timer>(context(), time);
  timer->async_wait(
      [this, alive = std::weak_ptr{timer}, action = std::move(action)](std::error_code /*error*/) {
        if (alive.expired()) return;
        state_->has_host() ? state_->run_for_host(action) : action();
      });
  return timer;
}

Loop& Loop::current() {
  require(running != nullptr);
  return *running;
}

asio::io_context& Loop::context() { return *state_->context; }

Task<> offload(std::function<void()> work, Pool kind) {
  Loop::State& state = *Loop::current().state_;
  const auto job = std::make_shared<std::packaged_task<void()>>(std::ref(work));
  Offloaded offloaded{job->get_future()};
  ++*state.offloaded;
  state.start(
      [job, fiber = Fiber::current(), count = state.offloaded]() mutable {
        (*job)();
        std::exchange(fiber, nullptr)->resume_soon();
        --*count;
        count->notify_all();
      },
      kind);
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
