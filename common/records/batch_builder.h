#pragma once

#include "common/records/batch.h"
#include "common/records/record.h"

namespace twinlog::records {

// Encodes records into one batch.
class BatchBuilder {
 public:
  // `header` gives the base offset, codec, flags and producer. Its base timestamp counts only with a
  // delete horizon, its maximum timestamp only under LogAppendTime, and its last offset delta only
  // where that is above the last record's (as after compaction). The rest follows from the records.
  explicit BatchBuilder(const BatchHeader& header = {}) : header_(header) {}

  // Gives the record the next offset.
  void add(const Record& record) { add_at(record, count_ == 0 ? 0 : last_delta_ + 1); }
  // Keeps the record's own offset. That must be in the batch's range, and above the last one added.
  void add_keeping_offset(const Record& record) {
    add_at(record, static_cast<std::int32_t>(record.offset - header_.base_offset));
  }

  void reserve(std::size_t unpacked) { plain_.reserve(unpacked); }
  [[nodiscard]] std::int32_t count() const { return count_; }
  [[nodiscard]] std::size_t unpacked_size() const { return batch_header_size + plain_.size(); }
  [[nodiscard]] Batch finish() const;

 private:
  void add_at(const Record& record, std::int32_t offset_delta);

  BatchHeader header_;
  std::string plain_;
  std::int32_t count_ = 0;
  std::int32_t last_delta_ = 0;
  Timestamp newest_ = no_timestamp;
};

}  // namespace twinlog::records
