#include "common/records/old_messages.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <zlib.h>

#include <array>
#include <limits>

#include "common/base/binary.h"
#include "common/records/batch_builder.h"

namespace twinlog::records {
namespace {

struct OldMessage {
  std::int8_t magic = 0;
  Codec codec = Codec::none;
  bool log_append_time = false;
  Record record;
};

std::optional<std::string_view> read_old_bytes(BinaryReader& reader) {
  const auto size = reader.big_endian<std::int32_t>();
  if (size < 0) return std::nullopt;
  return reader.take(static_cast<std::size_t>(size));
}

// `entry` is the offset, the length and the message.
OldMessage parse_old_message(std::string_view entry) {
  constexpr int codec_bits = 0x07;
  constexpr int append_time_bit = 0x08;
  BinaryReader reader{entry};
  OldMessage message;
  message.record.offset = Offset{reader.big_endian<std::int64_t>()};
  reader.big_endian<std::int32_t>();
  const auto crc = reader.big_endian<std::uint32_t>();
  if (crc != crc32_z(0, reinterpret_cast<const Bytef*>(reader.rest().data()), reader.rest().size()))
    throw Error(ErrorKind::malformed, "the CRC of an old message does not match");
  message.magic = reader.big_endian<std::int8_t>();
  const int attributes = reader.big_endian<std::uint8_t>();
  message.codec = static_cast<Codec>(attributes & codec_bits);
  message.log_append_time = message.magic == 1 && (attributes & append_time_bit) != 0;
  if (message.magic == 1) message.record.timestamp = Timestamp{Duration{reader.big_endian<std::int64_t>()}};
  message.record.key = read_old_bytes(reader);
  message.record.value = read_old_bytes(reader);
  if (!reader.done()) throw Error(ErrorKind::malformed, "an old message is longer than its fields");
  constexpr Offset highest{std::numeric_limits<std::int64_t>::max() / 2};  // So that no sum overflows.
  if (!message.record.offset.known() || message.record.offset > highest)
    throw Error(ErrorKind::malformed, "an old message has the offset {}", message.record.offset.value);
  return message;
}

std::string_view take_inner_message(PayloadReader& payload) {
  BinaryReader prefix{payload.peek(batch_prefix_size)};
  prefix.big_endian<std::int64_t>();
  return payload.take(batch_prefix_size + prefix.big_endian<std::uint32_t>());
}

// Under magic 0, Kafka computed the checksum of lz4's frame header over the wrong bytes. The library writes a
// header that means the same.
Bytes with_standard_lz4_header(std::string_view packed) {
  constexpr int independent_blocks = 0x20;
  constexpr int block_checksums = 0x10;
  constexpr int content_size = 0x08;
  constexpr int content_checksum = 0x04;
  BinaryReader reader{packed};
  reader.take(4);  // The frame's magic number.
  const int flags = reader.big_endian<std::uint8_t>();
  const int block_size = (reader.big_endian<std::uint8_t>() >> 4) & 0x07;
  reader.take((flags & content_size) != 0 ? 9 : 1);
  if (block_size < LZ4F_max64KB) throw Error(ErrorKind::malformed, "an lz4 payload is damaged");

  LZ4F_preferences_t preferences{};
  preferences.autoFlush = 1;
  LZ4F_frameInfo_t& frame = preferences.frameInfo;
  frame.blockSizeID = static_cast<LZ4F_blockSizeID_t>(block_size);
  if ((flags & independent_blocks) != 0) frame.blockMode = LZ4F_blockIndependent;
  if ((flags & block_checksums) != 0) frame.blockChecksumFlag = LZ4F_blockChecksumEnabled;
  if ((flags & content_checksum) != 0) frame.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  LZ4F_cctx* made = nullptr;
  if (LZ4F_isError(LZ4F_createCompressionContext(&made, LZ4F_VERSION)) != 0) throw std::bad_alloc{};
  const std::unique_ptr<LZ4F_cctx, decltype(&LZ4F_freeCompressionContext)> context{
      made, &LZ4F_freeCompressionContext};
  std::array<char, LZ4F_HEADER_SIZE_MAX> header{};
  const std::size_t size = LZ4F_compressBegin(context.get(), header.data(), header.size(), &preferences);
  if (LZ4F_isError(size) != 0)
    throw Error(ErrorKind::malformed, "an lz4 payload is damaged: {}", LZ4F_getErrorName(size));
  return Bytes{std::string{header.data(), size}.append(reader.rest())};
}

}  // namespace

OldMessageReader::OldMessageReader(Bytes message) : message_(std::move(message)) {
  const OldMessage outer = parse_old_message(message_.view());
  codec_ = outer.codec;
  magic_ = outer.magic;
  record_ = outer.record;
  if (codec_ == Codec::none) return;
  if (outer.log_append_time) append_time_ = record_.timestamp;
  if (record_.value.value_or("").empty())
    throw Error(ErrorKind::malformed, "a compressed old message has no value");
  const std::size_t size = record_.value->size();  // The value is the last field.
  Bytes packed = message_.slice(message_.size() - size, size);
  if (codec_ == Codec::lz4 && magic_ == 0) packed = with_standard_lz4_header(packed.view());
  if (magic_ == 1) {
    // The wrapper has the offset of its last message.
    Offset last;
    for (PayloadReader ahead{codec_, packed, default_unpacked_limit, Unpacking::in_pieces}; !ahead.done();)
      last = Offset{load_big_endian<std::int64_t>(take_inner_message(ahead).data())};
    if (!last.known() || (last > record_.offset && record_.offset != Offset{0}))
      throw Error(ErrorKind::malformed, "a compressed old message's offsets are out of order");
    offset_base_ = std::max<std::int64_t>(record_.offset - last, 0);
  }
  inner_.emplace(codec_, std::move(packed), default_unpacked_limit, Unpacking::in_pieces);
}

const Record* OldMessageReader::next() {
  if (!inner_) return std::exchange(was_read_, true) ? nullptr : &record_;
  if (inner_->done()) return nullptr;
  const OldMessage message = parse_old_message(take_inner_message(*inner_));
  if (message.codec != Codec::none || message.magic != magic_)
    throw Error(ErrorKind::malformed, "a compressed old message wraps one of another kind");
  if (std::exchange(was_read_, true) && message.record.offset + offset_base_ <= record_.offset)
    throw Error(ErrorKind::malformed, "a compressed old message's offsets are out of order");
  record_ = message.record;
  record_.offset = record_.offset + offset_base_;
  if (append_time_) record_.timestamp = *append_time_;
  return &record_;
}

std::optional<Batch> ConvertingSplitter::next() {
  if (at_old_format()) {
    if (std::optional<Batch> converted = convert()) return converted;
    throw_if_failed(damage_);
  }
  return splitter_.next();
}

std::optional<Batch> ConvertingSplitter::convert() {
  if (upcoming_ == nullptr) read_ahead();
  if (upcoming_ == nullptr || !message_) return std::nullopt;
  const BatchHeader header{.base_offset = upcoming_->offset, .codec = message_->codec()};
  BatchBuilder builder{header};
  const auto fits = [&] {
    return upcoming_ != nullptr && message_ && message_->codec() == header.codec &&
           upcoming_->offset - header.base_offset < std::numeric_limits<std::int32_t>::max() &&
           (builder.count() == 0 ||
            builder.unpacked_size() + upcoming_->value.value_or("").size() < converted_batch_size);
  };
  for (; fits(); read_ahead()) builder.add_keeping_offset(*upcoming_);
  return builder.finish();
}

void ConvertingSplitter::read_ahead() {
  try {
    while (!damage_) {
      upcoming_ = message_ ? message_->next() : nullptr;
      if (upcoming_ != nullptr) {
        if (upcoming_->offset < lowest_) continue;
        lowest_ = upcoming_->offset + 1;
        return;
      }
      message_.reset();
      std::optional<Bytes> entry = splitter_.at_old_format() ? splitter_.next_old_message() : std::nullopt;
      if (!entry) return;
      message_.emplace(std::move(*entry));
    }
  } catch (const Error& failure) {
    damage_ = failure;
    upcoming_ = nullptr;
    message_.reset();
  }
}

Bytes without_old_messages(const Bytes& records, Offset from, std::size_t limit) {
  BatchSplitter ahead{records};
  try {
    for (bool has_more = true; has_more;) has_more = ahead.next().has_value();
  } catch (const Error&) {
    return records;  // Its reader meets the same.
  }
  if (!ahead.at_old_format()) return records;

  std::string batches;
  ConvertingSplitter splitter{records, from};
  try {
    while (const std::optional<Batch> batch = splitter.next()) {
      batches += batch->bytes().view();
      if (batches.size() >= limit) break;
    }
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed) || batches.empty()) throw;
  }
  return Bytes{std::move(batches)};
}

}  // namespace twinlog::records
