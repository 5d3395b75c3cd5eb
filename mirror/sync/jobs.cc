#include "mirror/sync/jobs.h"

#include "common/base/log.h"
#include "common/base/retry.h"
#include "common/client/errors.h"
#include "common/client/retry.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

constexpr Duration longest_wait{1000};
constexpr Duration longest_troubled_wait{4000};
constexpr Duration shortest_interval{10};

}  // namespace

Task<bool> as_job(Task<> task) {
  co_await std::move(task);
  co_return true;
}

Task<> try_once(std::string failure_means, Task<bool> step) {
  try {
    co_await std::move(step);
  } catch (const Error& failure) {
    log::warning("{}: {}", failure_means, failure.what());
  }
}

Task<> with_retries(Job job) {
  for (Retry retry;;) {
    const bool done = co_await client::with_retries(job);
    if (done) co_return;
    co_await io::sleep_for(retry.failed(steady_now(), longest_wait));
  }
}

void Jobs::repeat(std::string what, const Interval& interval, Job job, WhenOff when_off) {
  tasks_.spawn(run_repeatedly(std::move(what), interval, std::move(job), when_off));
}

Task<> Jobs::until_done(std::string what, Job job) { co_await run_until_done(what, job, nullptr); }

void Jobs::reschedule() {
  ++schedule_;
  rescheduled_.notify();
}

Task<> Jobs::run_repeatedly(std::string what, const Interval& interval, Job job, WhenOff when_off) {
  while (!stopped_) {
    const std::int64_t schedule = schedule_;
    const Instant started = steady_now();
    co_await run_until_done(what, job, when_off == WhenOff::never_runs ? &interval : nullptr);
    const Instant due = interval ? started + std::max(*interval, shortest_interval) : Instant::max();
    if (schedule == schedule_) co_await rescheduled_.wait_until(due);
  }
}

Task<> Jobs::run_until_done(const std::string& what, const Job& job, const Interval* interval) {
  const std::string subject = fmt::format("{} {}", flow_, what);
  Retry retry;
  while (!stopped_ && (interval == nullptr || interval->has_value())) {
    Duration longest = longest_wait;
    try {
      const bool done = co_await job();
      log::resolved(subject, fmt::format("{}: can {} again", flow_, what));
      if (done) co_return;
      if (retry.has_lasted(longest_troubled_wait, steady_now())) longest = longest_troubled_wait;
    } catch (const Error& failure) {
      if (failure.is(ErrorKind::unreachable)) {
        retry.excuse(steady_now());
      } else if (client::is_retriable(failure) && !retry.has_lasted(Retry::timeout, steady_now())) {
        log::debug("{}: cannot {} yet: {}", flow_, what, failure.what());
      } else {
        log::trouble(subject, fmt::format("{}: cannot {}: {}", flow_, what, failure.what()));
        longest = longest_troubled_wait;
      }
    }
    // A job that partly fails keeps its own pace for the rest.
    if (interval != nullptr && *interval)
      longest = std::min(longest, std::max(**interval, shortest_interval));
    co_await rescheduled_.wait_for(retry.failed(steady_now(), longest));
  }
}

}  // namespace twinlog::mirror
