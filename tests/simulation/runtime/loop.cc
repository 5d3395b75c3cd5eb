// In place of common/io/loop.cc: a loop runs when the scheduler says, and waits in virtual time.

#include "common/io/loop.h"

#include <deque>
#include <stdexcept>

#include "tests/simulation/runtime/process.h"
#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::io {

using simulation::Process;
using simulation::scheduler;

struct Loop::State {
  void make_ready() const {
    if (process->is_running()) scheduler().make_ready(*process);
  }

  Process* process = &Process::under_construction();
  std::deque<std::function<void()>> ready;
};

Loop::Loop() : state_(std::make_shared<State>()) {}

Loop::~Loop() { abandon(); }

// Returns once nothing is ready.
void Loop::run() {
  constexpr int most_turns = 1'000'000;
  for (int turns = 0; !state_->process->is_stopping() && !state_->ready.empty(); ++turns) {
    if (turns == most_turns) return simulation::fail("{} is busy for ever", state_->process->host().name);
    const std::function<void()> work = std::move(state_->ready.front());
    state_->ready.pop_front();
    work();
  }
}

void Loop::abandon() {
  cancel_tasks();
  std::exchange(state_->ready, {});
}

void Loop::stop() {
  state_->process->request_stop();
  state_->make_ready();
}

void Loop::post(std::function<void()> work) {
  state_->ready.push_back(std::move(work));
  state_->make_ready();
}

Loop::Timer Loop::call_at(Instant time, std::function<void()> action) {
  const auto timer = scheduler().at(time, std::move(action));
  return {this, [timer](void* /*loop*/) { scheduler().cancel(timer); }};
}

Loop& Loop::current() { return Process::current()->loop(); }

asio::io_context& Loop::context() { throw std::logic_error("a real socket cannot be simulated"); }

// The loop goes on before and after the work, as it would while another thread did it.
Task<> offload(std::function<void()> work, Pool /*kind*/) {
  constexpr std::int64_t most_microseconds = 1000;
  Event never;
  co_await never.wait_until(steady_now() + simulation::dice().microseconds_up_to(most_microseconds));
  work();
  co_await never.wait_until(steady_now() + simulation::dice().microseconds_up_to(most_microseconds));
}

Task<> compute(std::function<void()> work) { return offload(std::move(work), Pool::computing); }

void run_to_end(Task<> /*task*/) { throw std::logic_error("a call that blocks cannot be simulated"); }

}  // namespace twinlog::io
