#include "engine/log/segment_scanner.h"

#include <algorithm>

#include "common/base/binary.h"
#include "common/records/crc32c.h"

namespace twinlog::engine {
namespace {

using records::Batch;
using records::BatchHeader;

constexpr std::int64_t header_size = records::batch_header_size;
constexpr std::size_t length_position = 8;
constexpr std::size_t magic_position = 16;
constexpr std::int64_t header_read_ahead = 4096 + header_size;  // From one index entry to the next.

std::int64_t size_of(const BatchHeader& header) { return static_cast<std::int64_t>(header.size); }

}  // namespace

std::optional<Batch> SegmentScanner::next() {
  damage_.reset();
  if (left_.from >= left_.to) return std::nullopt;
  std::optional<Batch> batch = batch_at(left_.from);
  if (!batch) {
    damage_ = Damage{left_.from, left_.first_offset};
    left_.from = end_of_damage();
    batch = batch_at(left_.from);
    if (!batch) return std::nullopt;
  }
  left_.from += size_of(batch->header());
  left_.first_offset = batch->header().end_offset();
  return batch;
}

std::optional<BatchHeader> SegmentScanner::next_header() {
  const std::optional<BatchHeader> header = header_at(left_.from);
  if (!header || size_of(*header) > left_.to - left_.from) return std::nullopt;
  left_.from += size_of(*header);
  left_.first_offset = header->end_offset();
  return header;
}

Bytes SegmentScanner::bytes_at(std::int64_t position, std::int64_t size, std::int64_t read_ahead) {
  if (position < buffer_position_ || position + size > buffer_position_ + std::ssize(buffer_)) {
    Bytes fresh = Bytes::uninitialized(
        static_cast<std::size_t>(std::min(std::max(size + header_size, read_ahead), left_.to - position)));
    file_->read(position, {fresh.data(), fresh.size()});
    buffer_ = std::move(fresh);
    buffer_position_ = position;
  }
  return buffer_.slice(static_cast<std::size_t>(position - buffer_position_), static_cast<std::size_t>(size));
}

// A plausible header at this position. Its batch may run past the end.
std::optional<BatchHeader> SegmentScanner::header_at(std::int64_t position) {
  if (left_.to - position < header_size) return std::nullopt;
  const Bytes bytes = bytes_at(position, header_size, header_read_ahead);
  const auto length = load_big_endian<std::int32_t>(bytes.data() + length_position);
  if (bytes.view()[magic_position] != records::current_magic ||
      length < static_cast<std::int32_t>(records::batch_header_size - records::batch_prefix_size)) {
    return std::nullopt;
  }
  const BatchHeader header = records::read_header(bytes.view());
  if (header.base_offset < left_.first_offset || header.last_offset_delta < 0 ||
      header.last_offset_delta >= left_.end_offset - header.base_offset) {
    return std::nullopt;
  }
  return header;
}

std::optional<Batch> SegmentScanner::batch_at(std::int64_t position) {
  const std::optional<BatchHeader> header = header_at(position);
  if (!header || size_of(*header) > left_.to - position) return std::nullopt;
  Batch batch{bytes_at(position, size_of(*header), batch_read_ahead)};
  if (!batch.crc_matches() || overtakes_successor(*header, position + size_of(*header))) return std::nullopt;
  return batch;
}

// The CRC leaves out the base offset, so only the next batch can tell a damaged one from a gap.
bool SegmentScanner::overtakes_successor(const BatchHeader& header, std::int64_t end) {
  if (header.base_offset == left_.first_offset) return false;
  const std::optional<BatchHeader> successor = header_at(end);
  return successor && successor->base_offset < header.end_offset();
}

// A record's value may itself hold a batch, so a believable header's own extent is not searched.
std::int64_t SegmentScanner::end_of_damage() {
  const std::optional<BatchHeader> header = header_at(left_.from);
  const bool runs_to_the_end = header && size_of(*header) >= left_.to - left_.from;
  if (header && !runs_to_the_end && batch_at(left_.from + size_of(*header))) {
    return left_.from + size_of(*header);
  }

  std::int64_t position = left_.from + header_size;
  while (position < left_.to && !batch_at(position)) ++position;
  if (position >= left_.to) return left_.to;
  if (!runs_to_the_end) return position;

  // Either a write was cut short or the length is damaged. In the second case the CRC still fits.
  const Bytes whole = bytes_at(left_.from, position - left_.from, 0);
  return records::crc32c(whole.view().substr(records::batch_checked_position)) == header->crc ? position
                                                                                              : left_.to;
}

}  // namespace twinlog::engine
