#include "console/api/admin_executor.h"

#include "common/base/log.h"
#include "console/http/message.h"

namespace twinlog::console {

Desk::Desk() {
  loop_.spawn(forget_when_idle());
  thread_ = std::thread{[this] {
    while (true) {
      try {
        return loop_.run();
      } catch (const std::exception& failure) {
        log::error("console: unexpected failure: {}", failure.what());
      }
    }
  }};
}

void Desk::close() {
  if (const std::scoped_lock lock{mutex_}; std::exchange(is_closed_, true)) return;
  loop_.stop();
  thread_.join();
  loop_.abandon();
  kept_.reset();
  errands_.clear();
}

Answer Desk::start(Work work, std::shared_ptr<const void> topic) {
  const std::scoped_lock lock{mutex_};
  if (is_closed_ || errands_.size() >= most_at_once)
    throw Rejection(Status::unavailable, "too many requests are waiting for a site; try again",
                    {{"Retry-After", "5"}});
  const auto errand = errands_.insert(errands_.end(), Errand{std::move(work), std::move(topic)});
  Answer answer = errand->answer.get_future();
  loop_.spawn(run(errand));
  return answer;
}

Task<> Desk::run(std::list<Errand>::iterator errand) {
  if (errand->topic && errand->topic == kept_topic_) errand->workspace = std::move(kept_);
  if (!errand->workspace) errand->workspace = std::make_unique<Workspace>();
  try {
    const report::Sheet sheet = co_await errand->work(*errand->workspace);
    if (errand->topic) {
      kept_ = std::move(errand->workspace);
      kept_topic_ = errand->topic;
      kept_since_ = steady_now();
    }
    errand->answer.set_value(to_json(sheet));
  } catch (const std::exception&) {
    errand->answer.set_exception(std::current_exception());
  }
  const std::scoped_lock lock{mutex_};
  errands_.erase(errand);
}

Task<> Desk::forget_when_idle() {
  while (true) {
    co_await io::sleep_for(kept_while_idle);
    if (steady_now() - kept_since_ >= kept_while_idle) kept_.reset();
  }
}

std::string await(const Answer& answer, Duration limit) {
  if (answer.wait_for(limit) != std::future_status::ready)
    throw Rejection(Status::gateway_timeout,
                    fmt::format("a site has not answered within {} s", limit.count() / 1000));
  try {
    return answer.get();
  } catch (const Rejection&) {
    throw;
  } catch (const client::Unreachable& failure) {
    throw Rejection(Status::bad_gateway, failure.what());
  } catch (const Error& failure) {
    throw Rejection(client::is_passing(failure) ? Status::bad_gateway : Status::conflict, failure.what());
  } catch (const std::exception& failure) {
    throw Rejection(Status::unavailable, failure.what());
  }
}

}  // namespace twinlog::console
