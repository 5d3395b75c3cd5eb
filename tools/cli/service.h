#pragma once

#include <atomic>
#include <functional>

#include "common/io/signals.h"
#include "console/console.h"

namespace twinlog::cli {

// The main thread of a worker or a broker: takes signals, and keeps systemd informed.
// Make it before any other thread starts.
class Service {
 public:
  struct Duties {
    std::string name;  // "mirror", "gateway" or "broker".
    console::Console::Engines engines;
    std::function<void()> reload;
    std::function<std::string()> look_after;  // Called twice a second. Returns the status line.
  };

  // A callback, for any thread, that ends run() with a failure.
  std::function<void()> on_failure();
  // Returns the exit status, once the process is to stop.
  int run(console::Console& console, const Duties& duties);

 private:
  io::Signals signals_{SIGINT, SIGTERM, SIGHUP};
  std::atomic<bool> has_failed_ = false;
};

}  // namespace twinlog::cli
