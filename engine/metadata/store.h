#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/clock.h"
#include "common/base/strong.h"
#include "common/io/task.h"
#include "common/protocol/field.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

// The number of an entry in the metadata log. A reader that has seen none is at 0.
using MetadataOffset = Position<struct MetadataTag>;

// Identifies an entry. After a restore from a backup, the log has other entries at the same offsets.
struct MetadataEntryId {
  MetadataOffset offset{0};
  std::uint32_t crc = 0;  // Zero if only a snapshot was seen.
};

// What follows some offset.
struct MetadataTail {
  std::optional<Bytes> snapshot;  // Replaces all that the reader knows, if the log does not go back that far.
  std::vector<Bytes> entries;
  MetadataOffset end{0};

  [[nodiscard]] bool empty() const { return !snapshot && entries.empty(); }
  static void fields(auto& m, auto& field) { protocol::each(field, m.snapshot, m.entries, m.end); }
};

// An ordered, durable log of entries, which several nodes may read and write. It begins with a snapshot.
// Every call throws Error if the store cannot be reached, and ErrorKind::disk if it has refused for certain.
class MetadataStore {
 public:
  virtual ~MetadataStore() = default;

  // Holds all that was stored before the call. If that is nothing new, it may wait up to `wait` for more.
  virtual Task<MetadataTail> read(MetadataOffset known, Duration wait) = 0;
  // Stores the entry only if the log ends at `known`. After an Error it may still be stored, even later.
  virtual Task<bool> append(MetadataOffset known, Bytes entry) = 0;
  // Begins the log with a snapshot at an offset above 0, unless it has begun.
  virtual Task<> seed(MetadataOffset offset, Bytes snapshot) = 0;
  // Whether the log has grown enough for compact() to be worth its cost.
  [[nodiscard]] virtual bool wants_compaction() const = 0;
  // Replaces the entries up to `offset` with their snapshot. A failure loses nothing.
  virtual Task<> compact(MetadataOffset offset, Bytes snapshot) = 0;
  // Whether this node is to be the active controller. Two nodes get true only briefly.
  virtual Task<bool> leads() = 0;
};

// The store of a cluster's only controller: one file, which seed() makes. Throws Error if it is damaged.
std::unique_ptr<MetadataStore> open_file_store(Disk& disk, Path file);

}  // namespace twinlog::engine
