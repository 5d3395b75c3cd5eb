#pragma once

#include <functional>
#include <string>

#include "common/io/event.h"
#include "common/io/scope.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

// Returns false if something is left that it has reported or expects to pass, to be run again soon.
using Job = std::function<Task<bool>()>;

Task<bool> as_job(Task<> task);

// For a step that has no second chance, and must not keep others from theirs. A failure is logged.
Task<> try_once(std::string failure_means, Task<bool> step);

// For commands: runs the job, with retries, until it is done.
Task<> with_retries(Job job);

// Runs one flow's periodic work. A job that throws Error is run again soon, and its failure is logged
// once: at once if it needs the operator, and otherwise only when it lasts.
class Jobs {
 public:
  enum class WhenOff : std::uint8_t { never_runs, runs_once };

  explicit Jobs(std::string flow) : flow_(std::move(flow)) {}

  // Starts now. `what` completes "cannot ...". `interval` is read again after reschedule(), so it must last.
  void repeat(std::string what, const Interval& interval, Job job, WhenOff when_off = WhenOff::never_runs);
  Task<> until_done(std::string what, Job job);
  // Runs every job now, under its present interval.
  void reschedule();
  // No job starts after this.
  void stop() { stopped_ = true; }

 private:
  Task<> run_repeatedly(std::string what, const Interval& interval, Job job, WhenOff when_off);
  Task<> run_until_done(const std::string& what, const Job& job, const Interval* interval);

  std::string flow_;
  std::int64_t schedule_ = 0;
  bool stopped_ = false;
  io::Event rescheduled_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
