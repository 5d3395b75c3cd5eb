#pragma once

#include "mirror/config/mirror_file.h"
#include "mirror/sync/status_registry.h"
#include "tests/simulation/runtime/process.h"

namespace twinlog::simulation {

// A host on which `twinlog gateway` runs, listening under the host's name.
class GatewayHost {
 public:
  // The file must outlive this.
  GatewayHost(std::string host_name, const mirror::MirrorFile& file);
  ~GatewayHost();
  GatewayHost(const GatewayHost&) = delete;
  GatewayHost& operator=(const GatewayHost&) = delete;

  void start();
  void kill();
  // As on SIGTERM.
  Task<> stop();

  // REQUIRES: it runs.
  [[nodiscard]] mirror::StatusRegistry& statuses();
  [[nodiscard]] const Address& address() const { return settings_.listener.bound; }

  Host host;
  bool is_faulty = false;

 private:
  struct Running;

  mirror::GatewaySettings settings_;
  const mirror::FlowSettings* flow_;
  std::unique_ptr<Running> running_;
};

}  // namespace twinlog::simulation
