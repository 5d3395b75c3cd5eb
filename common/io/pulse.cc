#include "common/io/pulse.h"

#include <pthread.h>

#include <atomic>
#include <list>
#include <mutex>

#include "common/io/loop.h"

namespace twinlog::io {
namespace {

struct Pulse {
  explicit Pulse(std::string loop) : name(std::move(loop)) {}

  std::string name;
  std::atomic<Instant> last = steady_now();
};

struct Pulses {
  std::mutex mutex;
  std::list<Pulse> all;
};

Pulses& pulses() {
  static Pulses instance;
  return instance;
}

class Registration {
 public:
  explicit Registration(const std::string& name) {
    const std::scoped_lock lock{pulses().mutex};
    place_ = pulses().all.emplace(pulses().all.end(), name);
  }
  ~Registration() {
    const std::scoped_lock lock{pulses().mutex};
    pulses().all.erase(place_);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

  void beat() { place_->last = steady_now(); }

 private:
  std::list<Pulse>::iterator place_;
};

}  // namespace

Task<> keep_pulse(std::string name) {
  constexpr std::size_t longest_thread_name = 15;
  pthread_setname_np(pthread_self(), name.substr(0, longest_thread_name).c_str());
  Registration registration{name};
  while (true) {
    co_await sleep_for(pulse_interval);
    registration.beat();
  }
}

Silence longest_silence() {
  const std::scoped_lock lock{pulses().mutex};
  Silence longest;
  for (const Pulse& pulse : pulses().all) {
    const auto length = std::chrono::floor<Duration>(steady_now() - pulse.last.load());
    if (length > longest.length) longest = {pulse.name, length};
  }
  return longest;
}

}  // namespace twinlog::io
