#include "common/records/batch_builder.h"

#include <algorithm>
#include <cstring>

#include "common/base/binary.h"
#include "common/records/crc32c.h"

namespace twinlog::records {
namespace {

void append_nullable(std::string& out, std::optional<std::string_view> bytes) {
  append_varint(out, bytes ? static_cast<std::int64_t>(bytes->size()) : -1);
  if (bytes) out += *bytes;
}

std::size_t nullable_size(std::optional<std::string_view> bytes) {
  return bytes ? varint_size(std::ssize(*bytes)) + bytes->size() : 1;
}

std::int64_t wrapping_difference(Timestamp time, Timestamp base) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(epoch_ms(time)) -
                                   static_cast<std::uint64_t>(epoch_ms(base)));
}

}  // namespace

void BatchBuilder::add_at(const Record& record, std::int32_t offset_delta) {
  if (count_ == 0 && !header_.delete_horizon) header_.base_timestamp = record.timestamp;
  ++count_;
  last_delta_ = offset_delta;
  newest_ = std::max(newest_, record.timestamp);

  const std::int64_t time_delta = wrapping_difference(record.timestamp, header_.base_timestamp);
  std::size_t size = 1 + varint_size(time_delta) + varint_size(offset_delta) + nullable_size(record.key) +
                     nullable_size(record.value) + varint_size(std::ssize(record.headers));
  for (const Header& header : record.headers) size += nullable_size(header.key) + nullable_size(header.value);

  append_varint(plain_, static_cast<std::int64_t>(size));
  plain_ += '\0';  // Attributes.
  append_varint(plain_, time_delta);
  append_varint(plain_, offset_delta);
  append_nullable(plain_, record.key);
  append_nullable(plain_, record.value);
  append_varint(plain_, std::ssize(record.headers));
  for (const Header& header : record.headers) {
    append_nullable(plain_, header.key);
    append_nullable(plain_, header.value);
  }
}

Batch BatchBuilder::finish() const {
  BatchHeader header = header_;
  if (count_ == 0) header.codec = Codec::none;
  const Bytes packed = header.codec == Codec::none ? Bytes{} : compress(header.codec, plain_);
  const std::string_view payload = header.codec == Codec::none ? plain_ : packed.view();

  header.magic = current_magic;
  header.size = batch_header_size + payload.size();
  header.record_count = count_;
  header.last_offset_delta = std::max(header.last_offset_delta, last_delta_);
  if (!header.log_append_time && count_ > 0) header.max_timestamp = newest_;

  Bytes bytes = Bytes::uninitialized(header.size);
  write_header(header, bytes.data());
  std::memcpy(bytes.data() + batch_header_size, payload.data(), payload.size());
  header.crc = crc32c(bytes.view().substr(batch_checked_position));
  write_header(header, bytes.data());
  return Batch{std::move(bytes)};
}

}  // namespace twinlog::records
