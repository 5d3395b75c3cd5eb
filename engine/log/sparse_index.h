#pragma once

#include <functional>
#include <optional>

#include "engine/log/disk.h"

namespace twinlog::engine {

// Offsets in both indexes count from the segment's base.
struct IndexEntry {
  std::int64_t key = 0;    // .index: a batch's last offset. .timeindex: the greatest timestamp so far.
  std::int32_t value = 0;  // .index: that batch's position. .timeindex: the last offset of its batch.
};

// An index file in Kafka's layout. Only the entries added since the last save() are held in memory.
// The file is never synced, so check an entry against the log before relying on it.
class SparseIndex {
 public:
  enum class Kind : std::uint8_t { offsets, times };

  SparseIndex(Disk& disk, Kind kind, std::int64_t saved_bytes)
      : disk_(&disk), entry_size_(kind == Kind::offsets ? 8 : 12), saved_bytes_(saved_bytes) {}

  void add(IndexEntry entry);
  void clear();
  void save(const Path& file);
  [[nodiscard]] std::int64_t size_bytes() const { return saved_bytes_ + std::ssize(unsaved_); }

  // The last entry that is early enough. Those that are must come before those that are not.
  [[nodiscard]] std::optional<IndexEntry> last_where(
      const Path& file, const std::function<bool(IndexEntry)>& early_enough) const;

  // A copy that is cheap to make, and serves searches for that entry and those soon after it.
  [[nodiscard]] SparseIndex excerpt(const std::function<bool(IndexEntry)>& early_enough) const;

 private:
  [[nodiscard]] IndexEntry decode(const char* bytes) const;

  Disk* disk_;
  std::int64_t entry_size_;
  std::int64_t saved_bytes_;
  std::string unsaved_;
};

}  // namespace twinlog::engine
