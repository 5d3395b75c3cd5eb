#include "common/records/record_reader.h"

namespace twinlog::records {
namespace {

constexpr std::size_t max_headers = 1'000'000;  // Each takes two bytes to send and forty to hold.

std::size_t read_size(BinaryReader& reader) {
  const std::int64_t size = reader.varint();
  if (size < 0) throw Error(ErrorKind::malformed, "a record has the negative size {}", size);
  return static_cast<std::size_t>(size);
}

std::optional<std::string_view> read_nullable(BinaryReader& reader) {
  const std::int64_t size = reader.varint();
  if (size < 0) return std::nullopt;
  return reader.take(static_cast<std::size_t>(size));
}

// Wraps as Java's arithmetic does, because both numbers come from outside.
std::int64_t wrapping_sum(std::int64_t base, std::int64_t delta) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(base) + static_cast<std::uint64_t>(delta));
}

}  // namespace

RecordReader::RecordReader(const Batch& batch, std::size_t unpacked_limit, Unpacking unpacking)
    : header_(batch.header()),
      payload_(header_.codec, batch.bytes().slice(batch_header_size, batch.payload().size()), unpacked_limit,
               unpacking),
      left_(header_.record_count) {
  if (left_ < 0) throw Error(ErrorKind::malformed, "a batch has the negative record count {}", left_);
}

std::string_view RecordReader::next_encoded() {
  constexpr std::size_t longest_varint = 10;
  const std::string_view ahead = payload_.peek(longest_varint);
  BinaryReader prefix{ahead};
  const std::size_t size = read_size(prefix);
  payload_.take(ahead.size() - prefix.rest().size());
  return payload_.take(size);
}

Record* RecordReader::next() {
  if (left_ == 0) {
    if (!payload_.done())
      throw Error(ErrorKind::malformed, "a batch holds more than the {} records it states",
                  header_.record_count);
    return nullptr;
  }
  --left_;

  BinaryReader fields{next_encoded()};
  fields.take(1);  // Attributes, of which none is defined.
  const Timestamp created{Duration{wrapping_sum(epoch_ms(header_.base_timestamp), fields.varint())}};
  record_.timestamp = header_.log_append_time ? header_.max_timestamp : created;
  record_.offset = Offset{wrapping_sum(header_.base_offset.value, fields.varint())};
  record_.key = read_nullable(fields);
  record_.value = read_nullable(fields);
  record_.headers.clear();
  std::size_t count = read_size(fields);
  if (count > max_headers)
    throw Error(ErrorKind::malformed, "a record has more than the limit of {} headers", max_headers);
  for (; count > 0; --count) {
    const std::string_view key = fields.take(read_size(fields));
    record_.headers.push_back({key, read_nullable(fields)});
  }
  if (!fields.done()) throw Error(ErrorKind::malformed, "a record is longer than its fields");
  return &record_;
}

}  // namespace twinlog::records
