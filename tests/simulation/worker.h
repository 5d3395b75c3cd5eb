#pragma once

#include "mirror/config/mirror_file.h"
#include "mirror/sync/status_registry.h"
#include "tests/simulation/runtime/process.h"

namespace twinlog::simulation {

// A host on which `twinlog mirror` runs.
class WorkerHost {
 public:
  // The file must outlive this.
  WorkerHost(std::string host_name, const mirror::MirrorFile& file);
  ~WorkerHost();
  WorkerHost(const WorkerHost&) = delete;
  WorkerHost& operator=(const WorkerHost&) = delete;

  void start();
  void kill();
  // As on SIGTERM.
  Task<> stop();

  // REQUIRES: it runs.
  [[nodiscard]] mirror::StatusRegistry& statuses();
  [[nodiscard]] bool has_run_since(Instant time) const { return running_ || ended_ >= time; }

  Host host;
  bool is_faulty = false;

 private:
  struct Running;

  const mirror::MirrorFile* file_;
  std::unique_ptr<Running> running_;
  Instant ended_;
};

}  // namespace twinlog::simulation
