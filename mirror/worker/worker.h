#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "mirror/config/mirror_file.h"

namespace twinlog::engine {
class Engine;
}

namespace twinlog::mirror {

class FlowRunner;
class StatusRegistry;

// One `twinlog mirror` process: a file's embedded engines and flows, running until this is destroyed.
class Worker {
 public:
  // Throws Error if an engine cannot start. `on_engine_failure` is called, on another thread, if one later
  // dies. REQUIRES: the file has no errors.
  Worker(const MirrorFile& file, StatusRegistry& statuses, const std::function<void()>& on_engine_failure);
  // Flows store their progress before the engines stop.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Moves to a changed file. Links whose sites, names, lane and transforms are unchanged keep running.
  void apply(const MirrorFile& file);
  // Starts or ends the reverse flow of each flow whose commands have changed. Call it often.
  void follow_commands();

  using Engines = std::map<std::string, std::unique_ptr<engine::Engine>>;  // By alias.
  [[nodiscard]] const Engines& engines() const { return engines_; }

 private:
  void apply_flows(const std::vector<FlowSettings>& flows);
  [[nodiscard]] std::vector<FlowSettings> with_reverse_flows() const;
  [[nodiscard]] std::vector<std::string> reversed_flows() const;

  StatusRegistry* statuses_;
  MirrorFile file_;
  std::vector<std::string> reversed_;
  std::map<std::string, std::map<std::string, std::string>> engine_keys_;  // By alias.
  Engines engines_;
  std::map<std::string, std::unique_ptr<FlowRunner>> flows_;  // By name.
};

}  // namespace twinlog::mirror
