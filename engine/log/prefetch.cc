#include "engine/log/prefetch.h"

#include <algorithm>

#include "common/base/log.h"
#include "engine/log/log.h"

namespace twinlog::engine {

std::int64_t Prefetch::run(std::int64_t max_bytes) try {
  if (!time_) return segment_.prefetch(from_, max_bytes);
  segment_.find_time(*time_, from_);
  return 0;
} catch (const Error& fault) {
  log::debug("{}", fault.what());
  return 0;
}

bool Log::is_cold(Offset offset) const {
  return offset >= start_offset_ && offset < std::min(recent_starts_.first, end_offset());
}

void Log::age_recent_writes() {
  recent_starts_ = {recent_starts_.second, end_offset()};
  recent_bytes_ = 0;
}

std::optional<Prefetch> Log::begin_prefetch(Offset from) {
  auto segment = std::ranges::upper_bound(segments_, from, {}, &Segment::end_offset);
  while (segment != segments_.end() && segment->size() == 0) ++segment;
  if (segment == segments_.end()) return std::nullopt;
  return Prefetch{segment->detach(from), from, std::nullopt, layout_changes_};
}

std::optional<Prefetch> Log::begin_search_prefetch(std::optional<Timestamp> time) {
  const auto newest = [](const Segment& segment) { return segment.summary().max_timestamp; };
  const Timestamp wanted = time ? *time : newest(*std::ranges::max_element(segments_, {}, newest));
  for (Segment& segment : segments_) {
    if (newest(segment) < wanted || segment.end_offset() <= start_offset_) continue;
    if (!is_cold(std::max(start_offset_, segment.base_offset()))) break;
    return Prefetch{segment.detach(std::nullopt), start_offset_, wanted, layout_changes_};
  }
  return std::nullopt;
}

void Log::finish_prefetch(Prefetch& prefetch) {
  if (prefetch.layout_ != layout_changes_) return;
  const Offset base = prefetch.segment_.base_offset();
  const auto segment = std::ranges::lower_bound(segments_, base, {}, &Segment::base_offset);
  if (segment != segments_.end() && segment->base_offset() == base) segment->take_indexes(prefetch.segment_);
}

}  // namespace twinlog::engine
