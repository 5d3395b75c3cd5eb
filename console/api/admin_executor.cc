#include "console/api/admin_executor.h"

#include "common/base/log.h"
#include "console/http/message.h"

namespace twinlog::console {

AdminExecutor::AdminExecutor() {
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

void AdminExecutor::close() {
  if (const std::scoped_lock lock{mutex_}; std::exchange(is_closed_, true)) return;
  loop_.stop();
  thread_.join();
  loop_.abandon();
  kept_.reset();
  requests_.clear();
}

PendingReport AdminExecutor::start(Work work, std::shared_ptr<const void> key) {
  const std::scoped_lock lock{mutex_};
  if (is_closed_ || requests_.size() >= most_at_once)
    throw Rejection(Status::unavailable, "too many requests are waiting for a site; try again",
                    {{"Retry-After", "5"}});
  const auto admin_request = requests_.insert(requests_.end(), AdminRequest{std::move(work), std::move(key)});
  PendingReport result = admin_request->result.get_future();
  loop_.spawn(run(admin_request));
  return result;
}

Task<> AdminExecutor::run(std::list<AdminRequest>::iterator admin_request) {
  if (admin_request->key && admin_request->key == kept_key_) admin_request->workspace = std::move(kept_);
  if (!admin_request->workspace) admin_request->workspace = std::make_unique<Workspace>();
  try {
    const report::Report output = co_await admin_request->work(*admin_request->workspace);
    if (admin_request->key) {
      kept_ = std::move(admin_request->workspace);
      kept_key_ = admin_request->key;
      kept_since_ = steady_now();
    }
    admin_request->result.set_value(to_json(output));
  } catch (const std::exception&) {
    admin_request->result.set_exception(std::current_exception());
  }
  const std::scoped_lock lock{mutex_};
  requests_.erase(admin_request);
}

Task<> AdminExecutor::forget_when_idle() {
  while (true) {
    co_await io::sleep_for(kept_while_idle);
    if (steady_now() - kept_since_ >= kept_while_idle) kept_.reset();
  }
}

std::string await(const PendingReport& result, Duration limit) {
  if (result.wait_for(limit) != std::future_status::ready)
    throw Rejection(Status::gateway_timeout,
                    fmt::format("a site has not responded within {} s", limit.count() / 1000));
  try {
    return result.get();
  } catch (const Rejection&) {
    throw;
  } catch (const Error& failure) {
    throw Rejection(client::is_retriable(failure) ? Status::bad_gateway : Status::conflict, failure.what());
  } catch (const std::exception& failure) {
    throw Rejection(Status::unavailable, failure.what());
  }
}

}  // namespace twinlog::console
