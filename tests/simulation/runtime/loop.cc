// In place of common/io's loop.cc and event.cc: a loop runs when the scheduler says, and waits in virtual
// time.

#include "common/io/loop.h"

#include <asio/co_spawn.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/use_awaitable.hpp>
#include <list>

#include "tests/simulation/runtime/process.h"
#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::io {
namespace {

using simulation::Process;
using simulation::scheduler;

// Calling it resumes a suspended task, and destroying it destroys the task.
using Resumer = asio::async_result<asio::use_awaitable_t<>, void()>::handler_type;

struct Context : asio::io_context {
  explicit Context(Process& owner) : asio::io_context(ASIO_CONCURRENCY_HINT_UNSAFE), process(&owner) {}
  using asio::io_context::shutdown;

  void make_ready() const {
    if (process->is_running()) scheduler().make_ready(*process);
  }

  Process* process;
  std::list<Resumer> suspended;
  bool is_abandoned = false;
};

Context& current_context() {
  return static_cast<Context&>(Loop::current().context());  // NOLINT(*-static-cast-downcast)
}

struct KeepResumer {
  void operator()(Resumer resumer) const {
    *place = context->suspended.insert(context->suspended.end(), std::move(resumer));
  }

  Context* context;
  std::list<Resumer>::iterator* place;
};

struct Join {
  std::size_t pending = 0;
  std::exception_ptr failure;
  Event changed;
};

Task<> run_for(std::shared_ptr<Join> join, Task<> task) {
  try {
    co_await std::move(task);
  } catch (...) {
    if (!join->failure) join->failure = std::current_exception();
  }
  --join->pending;
  join->changed.notify();
}

Task<> sleep_until(Instant time) {
  Event never;
  co_await never.wait_until(time);
}

}  // namespace

struct Loop::State {
  Context context{Process::under_construction()};
  asio::executor_work_guard<asio::io_context::executor_type> idle_is_not_done{context.get_executor()};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() { abandon(); }

// Returns once nothing is ready.
void Loop::run() {
  constexpr int most_turns = 1'000'000;
  Context& context = state_->context;
  for (int turns = 0; !context.process->is_stopping() && context.poll_one() > 0; ++turns) {
    if (turns == most_turns) return simulation::fail("{} is busy for ever", context.process->host().name);
  }
}

void Loop::abandon() {
  Context& context = state_->context;
  if (std::exchange(context.is_abandoned, true)) return;
  context.suspended.clear();
  context.shutdown();
}

void Loop::stop() {
  state_->context.process->request_stop();
  state_->context.make_ready();
}

void Loop::post(std::function<void()> work) {
  asio::post(context(), std::move(work));
  state_->context.make_ready();
}

void Loop::spawn(Task<> task) {
  asio::co_spawn(context(), std::move(task), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  state_->context.make_ready();
}

Loop& Loop::current() { return Process::current()->loop(); }
asio::io_context& Loop::context() { return state_->context; }

// Lives in the waiting task's frame, and is on the event's list for as long as `event` is set.
struct Event::Waiter {
  Waiter(Event& owner, Instant deadline) : event(&owner), previous(owner.last_) {
    (previous != nullptr ? previous->next : owner.first_) = this;
    owner.last_ = this;
    if (deadline != Instant::max()) timer = scheduler().at(deadline, [this] { resume(); });
  }
  ~Waiter() {
    leave();
    if (timer) scheduler().cancel(*timer);
  }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  void leave() {
    if (event == nullptr) return;
    (previous != nullptr ? previous->next : event->first_) = next;
    (next != nullptr ? next->previous : event->last_) = previous;
    event = nullptr;
  }

  Task<> suspend() {
    return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(KeepResumer{context, &resumer},
                                                                        asio::use_awaitable);
  }

  void resume() {
    if (context->is_abandoned || std::exchange(is_resumed, true)) return;
    asio::post(*context, [task = std::move(*resumer)]() mutable { task(); });
    context->suspended.erase(resumer);
    context->make_ready();
  }

  Event* event;
  Waiter* previous;
  Waiter* next = nullptr;
  Context* context = &current_context();
  std::list<Resumer>::iterator resumer;
  std::optional<simulation::Scheduler::Timer> timer;
  bool is_resumed = false;
};

void Event::notify() noexcept {
  while (Waiter* waiter = first_) {
    waiter->leave();
    waiter->resume();
  }
}

Task<> Event::wait() { co_await wait_until(Instant::max()); }

Task<bool> Event::wait_until(Instant deadline) {
  Waiter waiter{*this, deadline};
  co_await waiter.suspend();
  co_return waiter.event == nullptr;
}

Task<> sleep_for(Duration time) { co_await sleep_until(steady_now() + time); }

Task<> yield() { return asio::post(Loop::current().context(), asio::use_awaitable); }

// The loop goes on before and after the work, as it would while another thread did it.
Task<> offload(std::function<void()> work, Pool /*kind*/) {
  constexpr std::int64_t most_microseconds = 1000;
  co_await sleep_until(steady_now() + simulation::dice().microseconds_up_to(most_microseconds));
  work();
  co_await sleep_until(steady_now() + simulation::dice().microseconds_up_to(most_microseconds));
}

Task<> compute(std::function<void()> work) { return offload(std::move(work), Pool::computing); }

Task<> all_of(std::vector<Task<>> tasks) {
  const auto join = std::make_shared<Join>();
  join->pending = tasks.size();
  for (Task<>& task : tasks) spawn(run_for(join, std::move(task)));
  while (join->pending > 0) co_await join->changed.wait();
  if (join->failure) std::rethrow_exception(join->failure);
}

void run_to_end(Task<> /*task*/) { throw std::logic_error("a call that blocks cannot be simulated"); }

}  // namespace twinlog::io
