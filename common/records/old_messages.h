#pragma once

// Messages from before Kafka 0.11 (magic 0 and 1), which are read as record batches.

#include <optional>

#include "common/base/error.h"
#include "common/records/batch.h"
#include "common/records/payload_reader.h"
#include "common/records/record.h"

namespace twinlog::records {

// Reads the records of one old message: itself, or those that it wraps. Throws ErrorKind::malformed for
// damage.
class OldMessageReader {
 public:
  explicit OldMessageReader(Bytes message);

  [[nodiscard]] Codec codec() const { return codec_; }
  // Null after the last. The record and its bytes last until the next call.
  const Record* next();

 private:
  Bytes message_;
  Codec codec_ = Codec::none;
  std::int8_t magic_ = 0;
  std::optional<Timestamp> append_time_;
  std::int64_t offset_base_ = 0;  // Under magic 1, inner offsets count from here.
  std::optional<PayloadReader> inner_;
  bool was_read_ = false;
  Record record_;
};

inline constexpr std::size_t converted_batch_size = std::size_t{256} << 10;

// A BatchSplitter that also converts old messages, into batches of about that size unpacked. Those keep their
// codec, their offsets and the timestamps that a consumer sees; magic 0 has none. They have no producer and
// no leader epoch.
class ConvertingSplitter {
 public:
  // Old messages before `from` are left out.
  ConvertingSplitter(Bytes records, Offset from) : splitter_(std::move(records)), lowest_(from) {}

  // Nothing at the end, and at a last entry that is cut short. Throws ErrorKind::malformed as BatchSplitter
  // does, and for a damaged old message, once all before it has been returned.
  std::optional<Batch> next();
  // Whether the next batch will be a converted one.
  [[nodiscard]] bool at_old_format() const { return message_ || damage_ || splitter_.at_old_format(); }

 private:
  std::optional<Batch> convert();
  // Sets `upcoming_`, to null where the old messages end.
  void read_ahead();

  BatchSplitter splitter_;
  Offset lowest_;
  std::optional<OldMessageReader> message_;
  const Record* upcoming_ = nullptr;
  std::optional<Error> damage_;
};

// The same records as batches alone. If any had to be converted, the result ends before damage, or soon after
// `limit` bytes. Throws ErrorKind::malformed if the damage comes first.
Bytes without_old_messages(const Bytes& records, Offset from, std::size_t limit);

}  // namespace twinlog::records
