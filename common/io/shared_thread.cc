#include "common/io/shared_thread.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

namespace twinlog::io {

std::shared_ptr<SharedThread> SharedThread::take(bool is_light) {
  constexpr unsigned least_threads = 4;
  static std::mutex mutex;
  static std::vector<std::weak_ptr<SharedThread>> threads(
      1 + std::max(std::thread::hardware_concurrency(), least_threads));

  const std::scoped_lock lock{mutex};
  const std::span choices = is_light ? std::span{threads}.first(1) : std::span{threads}.subspan(1);
  std::weak_ptr<SharedThread>& least =
      *std::ranges::min_element(choices, {}, [](const auto& thread) { return thread.use_count(); });
  std::shared_ptr<SharedThread> thread = least.lock();
  if (!thread) least = thread = std::make_shared<SharedThread>();
  return thread;
}

SharedThread::SharedThread() : thread_([this] { loop_.run(); }) {}

SharedThread::~SharedThread() {
  loop_.stop();
  thread_.join();
}

}  // namespace twinlog::io
