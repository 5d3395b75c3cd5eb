#pragma once

#include <memory>
#include <thread>

#include "common/io/loop.h"

namespace twinlog::io {

// A thread whose loop is the host of other loops. It ends with its last holder, which must be on another
// thread.
class SharedThread {
 public:
  // A new one, until there is one for each core or four, and then the one with the fewest holders.
  // Those that will have little to do share one thread.
  static std::shared_ptr<SharedThread> take(bool is_light);

  SharedThread();
  ~SharedThread();
  SharedThread(const SharedThread&) = delete;
  SharedThread& operator=(const SharedThread&) = delete;

  Loop& loop() { return loop_; }

 private:
  Loop loop_;
  std::thread thread_;
};

}  // namespace twinlog::io
