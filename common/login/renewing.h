#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/retry.h"
#include "common/login/names.h"

namespace twinlog::login {

// The lifetime of credentials that state no expiry, so that a replaced file is read again.
inline constexpr Duration assumed_life{300'000};

struct Retries {
  std::int64_t count = 0;
  Duration pause{0};          // Doubles each time,
  Duration longest_pause{0};  // up to this.
};

// Keeps a token or a key, which has an `expires_at`, fresh. Thread-safe.
template <class Value>
class Renewing {
 public:
  // `fetch` throws Error.
  Renewing(std::function<Value()> fetch, Retries retries) : fetch_(std::move(fetch)), retries_(retries) {}

  // Blocks for a new one once half of the last one's life has passed. While that fails, the last one serves
  // until it expires. Throws ErrorKind::login.
  Value get() {
    const std::scoped_lock lock{mutex_};
    if (wall_now() >= renew_at_) renew();
    if (wall_now() >= value_.expires_at) throw Error(ErrorKind::login, "{}", failure_);
    return value_;
  }

 private:
  static constexpr Duration shortest_pause{1'000};

  Value fetch_with_retries() {
    Retry retry{retries_.pause};
    for (std::int64_t left = retries_.count;; --left) {
      try {
        return fetch_();
      } catch (const Error&) {
        if (left == 0 || wall_now() < value_.expires_at) throw;
      }
      std::this_thread::sleep_for(retry.failed(steady_now(), retries_.longest_pause));
    }
  }

  void renew() {
    try {
      value_ = fetch_with_retries();
      failure_ = "the newest credentials have already expired; check the clocks";
      const Duration life = value_.expires_at - wall_now();
      renew_at_ = wall_now() + (life > Duration{0} ? life / 2 : shortest_pause);
    } catch (const Error& error) {
      const bool is_news = std::exchange(failure_, error.what()) != error.what();
      if (is_news && wall_now() < value_.expires_at)
        log::warning("{}; the last credentials serve until they expire", failure_);
      renew_at_ = wall_now() + shortest_pause;
    }
  }

  std::function<Value()> fetch_;
  Retries retries_;
  std::mutex mutex_;
  Value value_;  // This and the rest are guarded by `mutex_`.
  Timestamp renew_at_;
  std::string failure_;
};

}  // namespace twinlog::login
