#include "tests/simulation/runtime/process.h"

#include <stdexcept>

#include "common/base/require.h"
#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {
namespace {

Process* current_process = nullptr;
Process* new_process = nullptr;

Task<> then_stop(Task<> task) {
  co_await std::move(task);
  io::Loop::current().stop();
}

}  // namespace

Process::Process(Host& host) : host_(&host) {}
Process::~Process() { kill(); }

Process* Process::current() { return current_process; }
Process* Process::announce() { return new_process = this; }

Process& Process::under_construction() {
  if (new_process == nullptr) throw std::logic_error("a loop that needs a thread cannot be simulated");
  return *std::exchange(new_process, nullptr);
}

void Process::run_to_end(Task<> task) { loop_.spawn(then_stop(std::move(task))); }

void Process::kill() {
  require(current() != this);
  if (!std::exchange(is_running_, false)) return;
  scheduler().forget(*self_);
  loop_.abandon();
  ended_.notify();
}

Task<> Process::wait_for_end() {
  while (is_running_) co_await ended_.wait();
}

void Process::step() {
  current_process = this;
  try {
    loop_.run();
  } catch (const std::exception& failure) {
    fail("{} ends with an exception: {}", host_->name, failure.what());
    is_stopping_ = true;
  }
  current_process = nullptr;
  if (!is_stopping_) return scheduler().forget(*this);
  kill();
  if (!after_stop_) return;
  scheduler().at(steady_now(), [lifetime = std::weak_ptr{lifetime_}, action = after_stop_] {
    if (!lifetime.expired()) action();
  });
}

}  // namespace twinlog::simulation
