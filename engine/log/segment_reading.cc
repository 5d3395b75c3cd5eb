// The half of Segment that finds and checks batches.

#include <algorithm>

#include "common/base/log.h"
#include "common/records/record_reader.h"
#include "engine/log/segment.h"
#include "engine/log/segment_files.h"

namespace twinlog::engine {
namespace {

using Range = SegmentScanner::Range;

// Extends the slice over the batch that ends at `end`, if the request has room for it.
bool take(Slice& slice, const records::BatchHeader& header, std::int64_t end, const ReadRequest& request) {
  const auto size = static_cast<std::int64_t>(header.size);
  const bool first = slice.size == 0;
  if (first) slice.position = end - size;
  if (header.end_offset() > request.limit) return false;
  slice.out_of_room = end - slice.position > request.max_bytes && !(first && request.at_least_one);
  if (slice.out_of_room) return false;
  slice.size = end - slice.position;
  slice.end_offset = header.end_offset();
  return true;
}

std::optional<records::BatchHeader> skip_to(SegmentScanner& scanner, Offset offset) {
  auto header = scanner.next_header();
  while (header && header->end_offset() <= offset) header = scanner.next_header();
  return header;
}

}  // namespace

// From the last indexed batch that is early enough, to the end. Nothing if the index is wrong.
std::optional<Range> Segment::look_up(const IndexQuery& early_enough) {
  Range range{0, size(), base_offset(), end_offset()};
  std::optional<IndexEntry> entry;
  try {
    entry = offsets_.last_where(files().offset_index, early_enough);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    return std::nullopt;
  }
  if (!entry) return range;
  if (entry->value <= 0) return std::nullopt;
  range.from = entry->value;
  const auto header = SegmentScanner{file(), range}.next_header();
  if (!header || header->end_offset() - 1 != base_offset() + entry->key) return std::nullopt;
  range.first_offset = header->base_offset;
  return range;
}

Range Segment::range_from(const IndexQuery& early_enough) {
  if (const auto range = look_up(early_enough)) return *range;
  log::warning("{} does not match its log: rebuilding it", files().offset_index.string());
  reindex();
  return look_up(early_enough).value_or(Range{0, size(), base_offset(), end_offset()});
}

Range Segment::range_before(Offset offset) {
  return range_from([&](IndexEntry entry) { return base_offset() + entry.key <= offset; });
}

Slice Segment::read(const ReadRequest& request) {
  const Range range = range_before(request.from);
  if (range.from >= trusted_from_ && !(request.skips_empty_batches && has_empty_batches_)) {
    if (auto slice = read_trusted(request, range)) return std::move(*slice);
  }
  return read_checked(request, range);
}

std::int64_t Segment::prefetch(Offset from, std::int64_t max_bytes) {
  const Range range = range_before(from);
  SegmentScanner scanner{file(), range};
  const auto first = skip_to(scanner, from);
  const std::int64_t start = scanner.position() - (first ? static_cast<std::int64_t>(first->size) : 0);
  const std::int64_t limit = std::max(scanner.position(), start + std::min(max_bytes, size() - start));
  const Range near_end = range_from([&](IndexEntry entry) { return entry.value <= limit; });
  if (near_end.from > scanner.position()) scanner = SegmentScanner{file(), near_end};
  // A read also looks at the first batch that does not fit, and reads ahead.
  for (bool has_more = true; has_more && scanner.position() <= limit;)
    has_more = scanner.next_header().has_value();
  const std::int64_t end = std::max(limit, scanner.position()) + SegmentScanner::batch_read_ahead;
  file()->prefetch(range.from, std::min(end, size()) - range.from);
  return limit - start;
}

// Reads headers only, near the two ends. Nothing if the file turns out to have changed.
std::optional<Slice> Segment::read_trusted(const ReadRequest& request, const Range& range) {
  Slice slice{.file = file(), .end_offset = request.from};
  SegmentScanner scanner{file(), range};
  auto header = skip_to(scanner, request.from);
  if (!header) return std::nullopt;
  if (!take(slice, *header, scanner.position(), request)) return slice;

  if (request.limit >= end_offset() && size() - slice.position <= request.max_bytes) {
    slice.size = size() - slice.position;
    slice.end_offset = end_offset();
    return slice;
  }
  const Range near_end = range_from([&](IndexEntry entry) {
    return base_offset() + entry.key < request.limit && entry.value - slice.position <= request.max_bytes;
  });
  if (near_end.from > scanner.position()) {
    slice.size = near_end.from - slice.position;
    slice.end_offset = near_end.first_offset;
    scanner = SegmentScanner{file(), near_end};
  }
  header = scanner.next_header();
  while (header && take(slice, *header, scanner.position(), request)) header = scanner.next_header();
  return slice;
}

Slice Segment::read_checked(const ReadRequest& request, const Range& range) {
  Slice slice{.file = file(), .end_offset = request.from};
  SegmentScanner scanner{file(), range};
  Damage missing_end{range.from, range.first_offset};
  while (const auto batch = scanner.next()) {
    const records::BatchHeader& header = batch->header();
    if (scanner.damage() && slice.size > 0) return slice;
    if (scanner.damage() && request.from < header.base_offset) {
      throw Error(ErrorKind::damaged, "{}", describe(*scanner.damage(), header.base_offset));
    }
    missing_end = {scanner.position(), header.end_offset()};
    const bool is_skipped = request.skips_empty_batches && header.record_count == 0;
    if (header.end_offset() <= request.from || (is_skipped && slice.size == 0)) continue;
    if (is_skipped || !take(slice, header, scanner.position(), request)) return slice;
  }
  if (slice.size > 0) return slice;
  if (missing_end.first_offset < end_offset() && !ends_in_gap(missing_end.position, end_offset())) {
    throw Error(ErrorKind::damaged, "{}", describe(missing_end, end_offset()));
  }
  return {.end_offset = end_offset()};
}

std::optional<std::string> Segment::scan(Offset start, const BatchVisitor& visit) {
  std::optional<std::string> first_damage;
  SegmentScanner scanner{file(), {0, size(), base_offset(), end_offset()}};
  Damage missing_end{0, base_offset()};
  while (const auto batch = scanner.next()) {
    const records::BatchHeader& header = batch->header();
    if (scanner.damage() && !first_damage && start < header.base_offset) {
      first_damage = describe(*scanner.damage(), header.base_offset);
    }
    visit(*batch);
    missing_end = {scanner.position(), header.end_offset()};
  }
  if (!first_damage && std::max(start, missing_end.first_offset) < end_offset() &&
      !ends_in_gap(missing_end.position, end_offset())) {
    first_damage = describe(missing_end, end_offset());
  }
  return first_damage;
}

// An offset before whose batch every record is older than `time`. Nothing if the index is wrong.
std::optional<Offset> Segment::look_up_time(Timestamp time) {
  std::optional<IndexEntry> entry;
  try {
    entry =
        times_.last_where(files().time_index, [&](IndexEntry each) { return each.key <= epoch_ms(time); });
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    return std::nullopt;
  }
  if (!entry) return base_offset();
  const Offset last = base_offset() + entry->value;
  SegmentScanner scanner{file(), range_before(last)};
  const auto header = skip_to(scanner, last);
  if (!header || epoch_ms(header->max_timestamp) != entry->key) return std::nullopt;
  return last;
}

std::optional<TimedOffset> Segment::find_time(Timestamp time, Offset from) {
  std::optional<Offset> start = look_up_time(time);
  if (!start) {
    log::warning("{} does not match its log: rebuilding it", files().time_index.string());
    reindex();
    start = look_up_time(time);
  }
  SegmentScanner scanner{file(), range_before(std::max(from, start.value_or(from)))};
  while (const auto batch = scanner.next()) {
    const records::BatchHeader& header = batch->header();
    if (header.max_timestamp < time || header.end_offset() <= from) continue;
    if (scanner.damage() && from < header.base_offset) {
      throw Error(ErrorKind::damaged, "{}", describe(*scanner.damage(), header.base_offset));
    }
    records::RecordReader reader{*batch};
    while (const records::Record* record = reader.next()) {
      if (record->timestamp >= time && record->offset >= from) {
        return TimedOffset{record->timestamp, record->offset, header.leader_epoch};
      }
    }
  }
  if (scanner.damage()) throw Error(ErrorKind::damaged, "{}", describe(*scanner.damage(), end_offset()));
  return std::nullopt;
}

std::string Segment::describe(const Damage& damage, Offset next_valid) const {
  return fmt::format(
      "{} is damaged at byte {}: offsets {} to {} cannot be read; restore the file, or move readers to "
      "offset {}",
      files().log.string(), damage.position, damage.first_offset.value, next_valid.value - 1,
      next_valid.value);
}

}  // namespace twinlog::engine
