#pragma once

#include <optional>

#include "common/base/bytes.h"
#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/records/compression.h"

namespace twinlog::records {

inline constexpr std::size_t batch_prefix_size = 12;  // The base offset and the length of all after them.
inline constexpr std::size_t batch_checked_position = 21;  // The CRC covers all from here on.
inline constexpr std::size_t batch_header_size = 61;
inline constexpr std::int8_t current_magic = 2;

// A topic of the engine with this setting takes only batches that carry this leader epoch, and stores each at
// its own base offset. Apache Kafka has no such thing.
inline constexpr std::string_view keeps_offsets_key = "twinlog.preserve.offsets";
inline constexpr LeaderEpoch keeps_its_offset{-2};
// A topic of the engine with this setting takes only a mirror's batches, which carry that leader epoch or
// this one. Every broker puts its own in their place.
inline constexpr std::string_view fenced_key = "twinlog.fenced";
inline constexpr LeaderEpoch written_by_mirror{-3};

inline bool is_engine_key(std::string_view key) { return key == keeps_offsets_key || key == fenced_key; }

// Who wrote a batch, and the sequence of its first record. All unknown without idempotence.
struct ProducerStamp {
  ProducerId id;
  ProducerEpoch epoch;
  Sequence sequence;

  friend bool operator==(const ProducerStamp&, const ProducerStamp&) = default;
};

// The fixed fields of a magic-2 record batch.
struct BatchHeader {
  Offset base_offset{0};
  std::size_t size = 0;  // Of the whole batch.
  LeaderEpoch leader_epoch;
  std::int8_t magic = current_magic;
  std::uint32_t crc = 0;
  Codec codec = Codec::none;  // May be out of range; decompress() refuses that.
  bool log_append_time = false;
  bool transactional = false;
  bool control = false;
  bool delete_horizon = false;  // `base_timestamp` is then also when tombstones may go.
  std::int32_t last_offset_delta = 0;
  Timestamp base_timestamp = no_timestamp;
  Timestamp max_timestamp = no_timestamp;
  ProducerStamp producer;
  std::int32_t record_count = 0;

  [[nodiscard]] Offset end_offset() const { return base_offset + last_offset_delta + 1; }
  // A cleaner keeps the sequences of the records that it leaves.
  [[nodiscard]] Sequence sequence_at(Offset offset) const {
    return advance(producer.sequence, offset - base_offset);
  }
  [[nodiscard]] Sequence end_sequence() const { return sequence_at(end_offset()); }
};

// Throws ErrorKind::malformed if `bytes` is shorter than a header, or states a size that is.
// The fields after `magic` mean something only if it is `current_magic`.
BatchHeader read_header(std::string_view bytes);
// `to` must have room for `batch_header_size` bytes.
void write_header(const BatchHeader& header, char* to);

// One whole magic-2 batch. Copies share their bytes, so rewrite one only while it has a single user.
class Batch {
 public:
  // Throws ErrorKind::malformed unless `bytes` is exactly one batch. Checks neither the CRC nor the records.
  explicit Batch(Bytes bytes);

  [[nodiscard]] const BatchHeader& header() const { return header_; }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  // The records, compressed if the batch is.
  [[nodiscard]] std::string_view payload() const { return bytes_.view().substr(batch_header_size); }
  [[nodiscard]] bool crc_matches() const;

  // Replaces the header in place, keeping its size and magic. The CRC is adjusted without reading the
  // payload, so a damaged batch never gains a valid one.
  void rewrite_header(BatchHeader wanted);

 private:
  Bytes bytes_;
  BatchHeader header_;
};

// Whether the bytes begin with a whole batch or old message, or with a size that none can have.
bool begins_with_whole_entry(std::string_view records);

// Cuts a fetch response's records, or a log, into batches that share its buffer.
class BatchSplitter {
 public:
  explicit BatchSplitter(Bytes records) : records_(std::move(records)) {}

  // Nothing at the end, at a last batch that is cut short, and at a message from before Kafka 0.11.
  // Throws ErrorKind::malformed for a size that no batch can have, or an unknown magic.
  std::optional<Batch> next();
  [[nodiscard]] bool at_old_format() const;
  // The whole message there, from its offset on. Nothing if it is cut short. REQUIRES: at_old_format().
  std::optional<Bytes> next_old_message();
  [[nodiscard]] std::size_t bytes_left() const { return records_.size() - position_; }

 private:
  Bytes records_;
  std::size_t position_ = 0;
};

}  // namespace twinlog::records
