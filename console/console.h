#pragma once

#include <map>
#include <memory>
#include <string>

#include "console/api/console_config.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::engine {
class Engine;
}

namespace twinlog::console {

// A process's health, metrics, API and pages, served on threads of its own until it is destroyed.
class Console {
 public:
  using Engines = std::map<std::string, const engine::Engine*>;  // By site.

  // Throws Error if it cannot listen, unless the address is the default.
  Console(ConsoleConfig config, const mirror::StatusRegistry& statuses, std::string version);
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  // Takes up new settings and renewed certificates. If those do not work, it logs why and keeps the old.
  void apply(ConsoleConfig config);
  void show(ConsoleConfig config);
  // The process is ready between these two calls. The engines must last that long.
  void begin_service(Engines engines);
  void end_service();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::console
