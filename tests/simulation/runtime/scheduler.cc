#include "tests/simulation/runtime/scheduler.h"

#include <algorithm>

#include "common/base/require.h"
#include "tests/simulation/runtime/process.h"

namespace twinlog::simulation {
namespace {

Scheduler* the_scheduler = nullptr;

}  // namespace

Scheduler& scheduler() {
  require(has_scheduler());
  return *the_scheduler;
}
bool has_scheduler() { return the_scheduler != nullptr; }

Scheduler::Scheduler(std::uint64_t seed, bool is_verbose) : random_(seed), trace_(is_verbose) {
  the_scheduler = this;
}

Scheduler::~Scheduler() {
  timers_.clear();
  the_scheduler = nullptr;
}

void Scheduler::run(const Process& main, const Observer& observer) {
  constexpr std::int64_t most_steps_in_a_while = 200'000;
  constexpr std::chrono::seconds a_while{20};
  Instant counted_since = now_;
  while (main.is_running() && !failure_) {
    if (Process* process = take_ready()) {
      const Host& host = process->host();
      process->step();
      if (++steps_ % most_steps_in_a_while == 0 && now_ - std::exchange(counted_since, now_) < a_while)
        simulation::fail("the processes are busy for ever, {} among them", host.name);
      observer(host);
    } else if (timers_.empty()) {
      fail("every process waits for ever");
    } else {
      fire_timers();
    }
  }
}

void Scheduler::fail(const std::string& reason) {
  if (failure_) return;
  failure_ = reason;
  trace_.note("* FAILED: " + reason);
}

Process* Scheduler::take_ready() {
  if (ready_.empty()) return nullptr;
  const auto first = random_.between<std::size_t>(0, ready_.size() - 1);
  for (std::size_t i = 0; i < ready_.size(); ++i) {
    Process* process = ready_[(first + i) % ready_.size()];
    if (process->host().is_frozen) continue;
    forget(*process);
    return process;
  }
  return nullptr;
}

// Timers are late by chance, as real ones are, and yet fire in their order.
void Scheduler::fire_timers() {
  constexpr std::int64_t most_microseconds_late = 100;
  now_ = std::max(now_, timers_.begin()->first.first) + random_.microseconds_up_to(most_microseconds_late);
  while (!timers_.empty() && timers_.begin()->first.first < now_) {
    const auto due = timers_.extract(timers_.begin());
    due.mapped()();
  }
}

Scheduler::Timer Scheduler::at(Instant time, std::function<void()> action) {
  const Timer timer{time, timers_made_++};
  timers_.emplace(timer, std::move(action));
  return timer;
}

void Scheduler::make_ready(Process& process) {
  if (std::ranges::find(ready_, &process) == ready_.end()) ready_.push_back(&process);
}

void Scheduler::forget(Process& process) { std::erase(ready_, &process); }

}  // namespace twinlog::simulation
