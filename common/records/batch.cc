#include "common/records/batch.h"

#include <array>

#include "common/base/binary.h"
#include "common/base/require.h"
#include "common/records/crc32c.h"

namespace twinlog::records {
namespace {

constexpr std::size_t length_position = 8;
constexpr std::size_t magic_position = 16;
constexpr std::size_t crc_position = 17;

constexpr int codec_mask = 0x07;
constexpr int log_append_time_bit = 0x08;
constexpr int transactional_bit = 0x10;
constexpr int control_bit = 0x20;
constexpr int delete_horizon_bit = 0x40;

std::size_t stated_size(const char* batch) {
  const auto length = load_big_endian<std::int32_t>(batch + length_position);
  if (length < static_cast<std::int32_t>(batch_header_size - batch_prefix_size)) {
    throw Error(ErrorKind::malformed, "a batch states a length of {}, less than its own header", length);
  }
  return batch_prefix_size + static_cast<std::size_t>(length);
}

}  // namespace

BatchHeader read_header(std::string_view bytes) {
  BinaryReader reader{BinaryReader{bytes}.take(batch_header_size)};
  BatchHeader header;
  header.base_offset = Offset{reader.big_endian<std::int64_t>()};
  reader.big_endian<std::int32_t>();
  header.size = stated_size(bytes.data());
  header.leader_epoch = LeaderEpoch{reader.big_endian<std::int32_t>()};
  header.magic = reader.big_endian<std::int8_t>();
  header.crc = reader.big_endian<std::uint32_t>();
  const int attributes = reader.big_endian<std::int16_t>();
  header.codec = static_cast<Codec>(attributes & codec_mask);
  header.log_append_time = (attributes & log_append_time_bit) != 0;
  header.transactional = (attributes & transactional_bit) != 0;
  header.control = (attributes & control_bit) != 0;
  header.delete_horizon = (attributes & delete_horizon_bit) != 0;
  header.last_offset_delta = reader.big_endian<std::int32_t>();
  header.base_timestamp = Timestamp{Duration{reader.big_endian<std::int64_t>()}};
  header.max_timestamp = Timestamp{Duration{reader.big_endian<std::int64_t>()}};
  header.producer.id = ProducerId{reader.big_endian<std::int64_t>()};
  header.producer.epoch = ProducerEpoch{reader.big_endian<std::int16_t>()};
  header.producer.sequence = Sequence{reader.big_endian<std::int32_t>()};
  header.record_count = reader.big_endian<std::int32_t>();
  return header;
}

void write_header(const BatchHeader& header, char* to) {
  const auto put = [&to](auto number) {
    store_big_endian(to, number);
    to += sizeof number;
  };
  put(header.base_offset.value);
  put(static_cast<std::int32_t>(header.size - batch_prefix_size));
  put(header.leader_epoch.value);
  put(header.magic);
  put(header.crc);
  put(static_cast<std::int16_t>(
      static_cast<int>(header.codec) | (header.log_append_time ? log_append_time_bit : 0) |
      (header.transactional ? transactional_bit : 0) | (header.control ? control_bit : 0) |
      (header.delete_horizon ? delete_horizon_bit : 0)));
  put(header.last_offset_delta);
  put(epoch_ms(header.base_timestamp));
  put(epoch_ms(header.max_timestamp));
  put(header.producer.id.value);
  put(header.producer.epoch.value);
  put(header.producer.sequence.value);
  put(header.record_count);
}

Batch::Batch(Bytes bytes) : bytes_(std::move(bytes)), header_(read_header(bytes_.view())) {
  if (header_.magic != current_magic)
    throw Error(ErrorKind::malformed, "a batch has magic {}, not 2", int{header_.magic});
  if (header_.size != bytes_.size()) {
    throw Error(ErrorKind::malformed, "a batch states {} bytes and has {}", header_.size, bytes_.size());
  }
}

bool Batch::crc_matches() const {
  return crc32c(bytes_.view().substr(batch_checked_position)) == header_.crc;
}

void Batch::rewrite_header(BatchHeader wanted) {
  wanted.size = header_.size;
  wanted.magic = header_.magic;
  std::array<char, batch_header_size> written{};
  write_header(wanted, written.data());

  constexpr std::size_t checked_size = batch_header_size - batch_checked_position;
  const std::string_view before = bytes_.view().substr(batch_checked_position, checked_size);
  const std::string_view after{written.data() + batch_checked_position, checked_size};
  wanted.crc =
      before == after ? header_.crc : crc32c_after_edit(header_.crc, before, after, payload().size());
  store_big_endian(written.data() + crc_position, wanted.crc);
  std::memcpy(bytes_.data(), written.data(), written.size());
  header_ = wanted;
}

bool begins_with_whole_entry(std::string_view records) {
  return records.size() > magic_position && load_big_endian<std::int32_t>(records.data() + length_position) <=
                                                static_cast<std::int64_t>(records.size() - batch_prefix_size);
}

std::optional<Batch> BatchSplitter::next() {
  if (bytes_left() <= magic_position || at_old_format()) return std::nullopt;
  const std::size_t size = stated_size(records_.data() + position_);
  if (size > bytes_left()) return std::nullopt;
  return Batch{records_.slice(std::exchange(position_, position_ + size), size)};
}

std::optional<Bytes> BatchSplitter::next_old_message() {
  require(at_old_format());
  const auto length = load_big_endian<std::int32_t>(records_.data() + position_ + length_position);
  if (length <= 0) throw Error(ErrorKind::malformed, "a message states a length of {}", length);
  const std::size_t size = batch_prefix_size + static_cast<std::size_t>(length);
  if (size > bytes_left()) return std::nullopt;
  return records_.slice(std::exchange(position_, position_ + size), size);
}

bool BatchSplitter::at_old_format() const {
  return bytes_left() > magic_position &&
         static_cast<std::uint8_t>(records_.view()[position_ + magic_position]) < current_magic;
}

}  // namespace twinlog::records
