// In place of common/io/threads.cc: the calls are made in turn, so that a run replays.

#include "common/io/threads.h"

namespace twinlog::io {

void call_on_threads(std::size_t /*most_threads*/, std::size_t count,
                     const std::function<void(std::size_t)>& work) {
  for (std::size_t index = 0; index < count; ++index) work(index);
}

}  // namespace twinlog::io
