#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "tests/simulation/runtime/random.h"
#include "tests/simulation/runtime/trace.h"

namespace twinlog::simulation {

class Process;
struct Host;

// Runs every process of one simulation on the calling thread, in an order that follows from the seed.
// Time passes only while no process is ready. There is one at a time, and it must outlive its processes.
class Scheduler {
 public:
  using Timer = std::pair<Instant, std::uint64_t>;
  // Is called after each step of a process on that host.
  using Observer = std::function<void(const Host&)>;

  Scheduler(std::uint64_t seed, bool is_verbose);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Returns once `main` has ended, or after fail().
  void run(const Process& main, const Observer& observer);
  // Ends the run after this step. The first reason is kept.
  void fail(const std::string& reason);
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] std::chrono::nanoseconds elapsed() const { return now_ - start; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // The action runs outside any process, a little after `time`.
  Timer at(Instant time, std::function<void()> action);
  void cancel(const Timer& timer) { timers_.erase(timer); }

  void make_ready(Process& process);
  void forget(Process& process);

  Random& random() { return random_; }
  Trace& trace() { return trace_; }
  // The subjects of log::trouble(), with their last kind.
  std::map<std::string, std::string>& troubles() { return troubles_; }

 private:
  // Code takes Instant{} for long ago.
  static constexpr Instant start{std::chrono::hours{1000}};

  Process* take_ready();
  void fire_timers();

  Random random_;
  Trace trace_;
  Instant now_ = start;
  std::int64_t steps_ = 0;
  std::uint64_t timers_made_ = 0;
  std::map<Timer, std::function<void()>> timers_;
  std::vector<Process*> ready_;
  std::optional<std::string> failure_;
  std::map<std::string, std::string> troubles_;
};

// REQUIRES: there is one.
Scheduler& scheduler();
bool has_scheduler();
inline Random& dice() { return scheduler().random(); }

template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  scheduler().trace().note("* " + fmt::format(format, std::forward<Args>(args)...));
}

// The same, only for --verbose.
template <class... Args>
void note_detail(fmt::format_string<Args...> format, Args&&... args) {
  if (Trace& trace = scheduler().trace(); trace.is_verbose())
    trace.note_detail("* " + fmt::format(format, std::forward<Args>(args)...));
}

// Reports a broken promise. It does not throw, since it may be called from within the product.
template <class... Args>
void fail(fmt::format_string<Args...> format, Args&&... args) {
  scheduler().fail(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace twinlog::simulation
