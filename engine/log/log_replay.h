#pragma once

#include <vector>
#include "engine/log/segment.h"

namespace twinlog::engine {

// A log's batches from some offset to its end at one moment. It holds the files open and never touches the
// Log, so it may run on any thread while the log is appended to, cleaned or expired.
class LogReplay {
 public:
  // Blocks while it shows every valid batch in order. Damage is logged. Throws ErrorKind::disk.
  void run(const BatchVisitor& visit);

 private:
  friend class Log;

  Offset from_;
  std::vector<std::pair<Path, SegmentScanner>> segments_;
};

}  // namespace twinlog::engine
