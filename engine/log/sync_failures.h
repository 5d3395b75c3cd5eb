#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include "engine/log/disk.h"

namespace twinlog::engine {

// The failed fsyncs of one log. After one, Linux marks the unwritten pages clean, so a second fsync succeeds
// without writing them. They must be written again first. A marker file tells a restarted process so too.
// Thread-safe.
class SyncFailures {
 public:
  SyncFailures(Disk& disk, const Path& directory);

  void relocate(const Path& directory) { marker_ = directory / marker_.filename(); }

  // Calls `sync`, and records the ErrorKind::disk that it throws.
  void guard(const std::function<void()>& sync);
  // Zero unless the unsynced data must be written again.
  [[nodiscard]] std::int64_t count() const { return count_; }
  // The data has been written again and synced since count() gave `seen`. Throws ErrorKind::disk if another
  // fsync has failed meanwhile.
  void clear(std::int64_t seen);

 private:
  Disk* disk_;
  Path marker_;
  std::mutex mutex_;  // Keeps the marker file and the count in step.
  std::atomic<std::int64_t> count_;
};

}  // namespace twinlog::engine
