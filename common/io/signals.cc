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

}  // namespace twinlog::io
