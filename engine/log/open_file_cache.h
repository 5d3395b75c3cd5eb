#pragma once

#include "engine/log/disk.h"

namespace twinlog::engine {

// A segment's place in the process's cache of open files. The cache holds a quarter of the limit on
// descriptors, and drops the file that was used longest ago. Different objects may be used on different
// threads.
class CachedFile {
 public:
  // Null if it was never set, or has been dropped.
  [[nodiscard]] std::shared_ptr<File> get() const;
  void set(std::shared_ptr<File> file);
  void reset() { entry_.reset(); }

 private:
  struct Entry;

  std::shared_ptr<Entry> entry_;
};

// Whether open files take half of the limit, as when responses hold many that the cache has dropped.
bool too_many_open_files();

}  // namespace twinlog::engine
