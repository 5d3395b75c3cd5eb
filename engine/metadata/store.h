#pragma once

#include <functional>
#include <memory>

#include "common/base/bytes.h"
#include "common/io/task.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

// An ordered, durable log of entries, each of which is stored whole or not at all.
// One append or compaction may be under way at a time.
class MetadataStore {
 public:
  using Follower = std::function<void(Bytes entry)>;

  virtual ~MetadataStore() = default;

  // Gives the follower every stored entry at once, and each later one when it is durable.
  // Throws Error if the log is damaged. REQUIRES: called once, before anything else.
  virtual void follow(Follower follower) = 0;
  // Completes after the follower has seen the entry. Throws Error if it could not be stored; it may then
  // still be there after a restart.
  virtual Task<> append(Bytes entry) = 0;
  // Whether the log has grown enough for compact() to be worth its cost.
  [[nodiscard]] virtual bool wants_compaction() const = 0;
  // Replaces all entries with one that has the same effect. Throws Error, and then loses nothing.
  virtual Task<> compact(Bytes snapshot) = 0;
};

// The store of a standalone node: one file, which is made if it is missing.
std::unique_ptr<MetadataStore> open_file_store(Disk& disk, Path file);

}  // namespace twinlog::engine
