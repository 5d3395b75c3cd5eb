#pragma once

#include <optional>

#include "engine/log/segment.h"

namespace twinlog::engine {

// The disk's part of a read of old data, done ahead on another thread. The read itself then finds the indexes
// and the batches in the page cache. It never touches the Log, which may change meanwhile.
class Prefetch {
 public:
  // Blocks, and returns the size of the batches. A failure is left for the read to report.
  std::int64_t run(std::int64_t max_bytes);

 private:
  friend class Log;

  Prefetch(Segment segment, Offset from, std::optional<Timestamp> time, std::int64_t layout)
      : segment_(std::move(segment)), from_(from), time_(time), layout_(layout) {}

  Segment segment_;
  Offset from_;
  std::optional<Timestamp> time_;
  std::int64_t layout_;
};

}  // namespace twinlog::engine
