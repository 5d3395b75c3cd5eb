#pragma once

#include <map>

#include "engine/log/log.h"

namespace twinlog::engine {

// Fills a new Log from its directory: the checkpoint's segments unread, and then all that came after.
//
// Bad bytes after the checkpoint are a torn tail, and are cut, if nothing valid follows them or the
// machine has restarted. Any others are damage: reported, kept, and never served.
class LogRecovery {
 public:
  LogRecovery(Log& log, bool after_reboot, Timestamp now)
      : log_(&log), disk_(log.disk_), holes_expected_(after_reboot), now_(now) {}

  void run();

 private:
  std::optional<Checkpoint> read_checkpoint();
  void finish_cleaning(const Checkpoint& checkpoint);
  void list_segments();
  void load(const Checkpoint& checkpoint);
  void load_segment(SegmentSummary summary);
  void scan_tail();
  bool scan_segment(Segment& segment, std::int64_t file_size, std::optional<Offset> next_base);
  void cut(Segment& segment, std::int64_t file_size);
  [[nodiscard]] std::int64_t size_of(const Path& file) const;

  Log* log_;
  Disk* disk_;
  bool holes_expected_;
  Timestamp now_;
  Listing names_;
  std::map<Offset, std::int64_t> unclaimed_;  // The size of each .log file that is not in the log yet.
};

}  // namespace twinlog::engine
