#pragma once

#include <optional>

#include "common/base/ids.h"
#include "engine/log/disk.h"

namespace twinlog::engine {

inline constexpr Offset largest_offset{std::int64_t{1} << 62};  // Leaves room to add to any offset.

// The paths of one segment.
struct SegmentFiles {
  // "00000000000000000042.log" and so on.
  static SegmentFiles live(const Path& directory, Offset base);
  // Where the cleaner writes a segment, until a checkpoint has named it.
  static SegmentFiles staged(const Path& directory, Offset base, std::int64_t generation);

  void remove(Disk& disk) const;
  // The log goes last, so that an interrupted move can be repeated.
  void move_to(Disk& disk, const SegmentFiles& target) const;

  Path log;
  Path offset_index;
  Path time_index;
  Path gap;  // Exists if compaction has removed the last batches. See Segment::ends_in_gap().
};

// The base offset in the name of a live segment's log file.
std::optional<Offset> parse_segment_name(std::string_view file_name);
bool is_staged(std::string_view file_name);

}  // namespace twinlog::engine
