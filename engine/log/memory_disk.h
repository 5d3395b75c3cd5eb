#pragma once

#include <optional>

#include "engine/log/disk.h"

namespace twinlog::engine {

// A disk for tests, which can fill up, fail and lose power. Paths start at "/".
// Dropping the objects that use it, and making new ones, is what `kill -9` does.
class MemoryDisk final : public Disk {
 public:
  MemoryDisk();
  ~MemoryDisk() override;

  // Forgets all that was not synced. REQUIRES: files opened earlier are not used again.
  void lose_power();
  // The same, but as a real disk does it: by the seed's choice, some unsynced names and sectors survive.
  void lose_power_partly(std::uint64_t seed);
  // Writes fail part way once all files together hold this much. Nothing means no limit.
  void set_capacity(std::optional<std::int64_t> bytes);
  [[nodiscard]] std::int64_t used_bytes() const;
  // After `count` more changes or syncs, each further one fails. Nothing, or a loss of power, ends that.
  void fail_after(std::optional<int> count);

  std::shared_ptr<File> open(const Path& file) override;
  std::shared_ptr<File> create(const Path& file) override;
  bool exists(const Path& path) override;
  Listing list(const Path& directory) override;
  void make_directory(const Path& directory) override;
  void rename(const Path& from, const Path& to) override;
  void remove(const Path& path) override;
  void sync_directory(const Path& directory) override;
  std::shared_ptr<File> try_lock(const Path& file) override;
  DiskSpace space(const Path& directory) override;
  std::string boot_id() override;

 private:
  struct State;
  class OpenFile;
  std::shared_ptr<State> state_;
};

}  // namespace twinlog::engine
