#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "common/base/require.h"
#include "mirror/ops/verify/read_batch.h"

namespace twinlog::mirror {

// Walks through batches as they are added, and unpacks one only when asked for a record. Does no I/O.
class BatchCursor {
 public:
  // Records before `from` are passed over.
  explicit BatchCursor(Offset from) : from_(from) {}

  void add(std::vector<ReadBatch> batches) { std::ranges::move(batches, std::back_inserter(batches_)); }
  void close() { is_closed_ = true; }
  [[nodiscard]] bool is_dry() const { return batches_.empty() && !is_closed_; }
  [[nodiscard]] bool has_ended() const { return batches_.empty() && is_closed_; }

  [[nodiscard]] const records::Batch& batch() const { return batches_.front().batch; }
  [[nodiscard]] ReadBatch::Origin origin() const { return batches_.front().origin; }
  [[nodiscard]] bool is_open() const { return record_ != nullptr; }
  // Leaves the cursor at the first record, or after the batch if it has none in range. Throws
  // ErrorKind::malformed.
  void open() {
    reader_.emplace(batch(), records::Unpacking::in_pieces);
    advance();
  }
  // REQUIRES: it is open.
  [[nodiscard]] const records::Record& record() const {
    require(is_open());
    return *record_;
  }
  // Throws ErrorKind::malformed.
  void advance() {
    record_ = nullptr;
    for (record_ = reader_->next(); record_ != nullptr && record_->offset < from_;) record_ = reader_->next();
    if (record_ == nullptr) drop_batch();
  }
  void drop_batch() {
    record_ = nullptr;
    reader_.reset();
    batches_.pop_front();
  }
  // No later than the next record's offset.
  [[nodiscard]] Offset offset() const {
    return is_open() ? record_->offset : std::max(from_, batch().header().base_offset);
  }

 private:
  Offset from_;
  std::deque<ReadBatch> batches_;
  bool is_closed_ = false;
  std::optional<records::RecordReader> reader_;
  const records::Record* record_ = nullptr;
};

}  // namespace twinlog::mirror
