#include "common/io/signals.h"

#include <pthread.h>

namespace twinlog::io {

Signals::Signals(std::initializer_list<int> numbers) {
  sigemptyset(&set_);
  for (const int number : numbers) sigaddset(&set_, number);
  pthread_sigmask(SIG_BLOCK, &set_, nullptr);
}

int Signals::wait() const {
  int number = 0;
  sigwait(&set_, &number);
  return number;
}

int Signals::wait_for(Duration time) const {
  const timespec limit{.tv_sec = time.count() / 1000, .tv_nsec = time.count() % 1000 * 1'000'000};
  return std::max(sigtimedwait(&set_, nullptr, &limit), 0);
}

}  // namespace twinlog::io
