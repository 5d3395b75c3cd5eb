#include "engine/log/log_replay.h"
#include "common/base/log.h"
#include "engine/log/log.h"
#include "engine/log/segment_files.h"

namespace twinlog::engine {

LogReplay Log::begin_replay(Offset from) {
  LogReplay replay;
  replay.from_ = std::max(from, start_offset_);
  for (Segment& segment : segments_) {
    if (segment.size() > 0 && segment.end_offset() > replay.from_)
      replay.segments_.emplace_back(segment.files().log, segment.scanner_from(replay.from_));
  }
  return replay;
}

void LogReplay::run(const BatchVisitor& visit) {
  for (auto& [file, scanner] : segments_) {
    while (true) {
      const std::optional<records::Batch> batch = scanner.next();
      if (const auto& damage = scanner.damage()) {
        log::error("{} is damaged at byte {}: skipping records from offset {}", file.string(),
                   damage->position, damage->first_offset.value);
      }
      if (!batch) break;
      if (batch->header().end_offset() > from_) visit(*batch);
    }
  }
  segments_.clear();
}

}  // namespace twinlog::engine
