#include "common/io/threads.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace twinlog::io {

void call_on_threads(std::size_t most_threads, std::size_t count,
                     const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::min(most_threads, count));
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    }};
  }
}

}  // namespace twinlog::io
