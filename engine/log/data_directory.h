#pragma once

#include <vector>

#include "engine/log/disk.h"

namespace twinlog::engine {

// The version of everything in a data directory. docs/internals/formats.md describes it.
inline constexpr int storage_format_version = 1;

// One directory of log.dirs, locked for as long as this lives.
class DataDirectory {
 public:
  // Makes and marks the directories that are new. Throws Error, before any of them is changed, if one holds
  // Apache Kafka's data or a newer format; and if one is in use.
  static std::vector<DataDirectory> open_all(Disk& disk, const std::vector<Path>& directories);

  [[nodiscard]] const Path& path() const { return path_; }
  // Whether the machine has restarted since the last run, so that unsynced writes may be missing.
  [[nodiscard]] bool after_reboot() const { return after_reboot_; }
  // Notes that every log here has been recovered since the machine started.
  void mark_recovered();

 private:
  DataDirectory(Disk& disk, Path path);

  Disk* disk_;
  Path path_;
  std::shared_ptr<File> lock_;
  bool after_reboot_ = false;
};

}  // namespace twinlog::engine
