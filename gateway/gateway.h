#pragma once

#include <functional>
#include <memory>

#include "mirror/config/mirror_file.h"

namespace twinlog::mirror {
class StatusRegistry;
}

namespace twinlog::gateway {

// A file's gateways, each on a thread of its own, serving until this is destroyed.
class Gateways {
 public:
  // Throws Error if one cannot listen. `on_failure` is called, on another thread, if one later dies.
  Gateways(const mirror::MirrorFile& file, mirror::StatusRegistry& statuses,
           const std::function<void()>& on_failure);
  ~Gateways();
  Gateways(const Gateways&) = delete;
  Gateways& operator=(const Gateways&) = delete;

  // Takes up the topics that a changed file copies. The gateways' own keys need a restart.
  void apply(const mirror::MirrorFile& file);

 private:
  class Thread;

  std::vector<mirror::GatewaySettings> settings_;
  std::map<std::string, std::unique_ptr<Thread>> threads_;  // By flow.
};

}  // namespace twinlog::gateway
