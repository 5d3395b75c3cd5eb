#include "common/io/watchdog.h"

#include <pthread.h>

#include <atomic>
#include <list>
#include <mutex>

#include "common/io/loop.h"

namespace twinlog::io {
namespace {

struct WatchedLoop {
  explicit WatchedLoop(std::string loop) : name(std::move(loop)) {}

  std::string name;
  std::atomic<Instant> last = steady_now();
};

struct WatchedLoops {
  std::mutex mutex;
  std::list<WatchedLoop> all;
};

WatchedLoops& watched_loops() {
  static WatchedLoops instance;
  return instance;
}

class Registration {
 public:
  explicit Registration(const std::string& name) {
    const std::scoped_lock lock{watched_loops().mutex};
    place_ = watched_loops().all.emplace(watched_loops().all.end(), name);
  }
  ~Registration() {
    const std::scoped_lock lock{watched_loops().mutex};
    watched_loops().all.erase(place_);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

  void beat() { place_->last = steady_now(); }

 private:
  std::list<WatchedLoop>::iterator place_;
};

}  // namespace

Task<> feed_watchdog(std::string name) {
  constexpr std::size_t longest_thread_name = 15;
  pthread_setname_np(pthread_self(), name.substr(0, longest_thread_name).c_str());
  Registration registration{name};
  while (true) {
    co_await sleep_for(watchdog_interval);
    registration.beat();
  }
}

LoopDelay longest_loop_delay() {
  const std::scoped_lock lock{watched_loops().mutex};
  LoopDelay longest;
  for (const WatchedLoop& watched : watched_loops().all) {
    const auto length = std::chrono::floor<Duration>(steady_now() - watched.last.load());
    if (length > longest.length) longest = {watched.name, length};
  }
  return longest;
}

}  // namespace twinlog::io
