#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "common/records/batch_builder.h"
#include "mirror/model/offsets.h"
#include "mirror/pipeline/tuning.h"

namespace twinlog::mirror {

// Records with consecutive source offsets.
struct SourceSpan {
  SourceOffset first;
  std::int64_t count = 0;

  friend bool operator==(const SourceSpan&, const SourceSpan&) = default;
};

// A batch that a target will take, with where its records came from. It holds at least one.
struct PendingBatch {
  records::Batch batch;
  std::vector<SourceSpan> spans;
  std::shared_ptr<const void> memory;  // Its share of the budget, given back when the last holder goes.
  bool suspect = false;                // Part of a batch that was refused.
  Instant sent{};

  [[nodiscard]] std::int32_t count() const { return batch.header().record_count; }
  // Where the records lie, if the first of them is at `target`.
  [[nodiscard]] std::vector<Run> runs(TargetOffset target) const;
};

// What the batches take, their bookkeeping included.
std::size_t memory_of(const std::vector<PendingBatch>& pending_batches);

// Encodes records afresh, with consecutive offsets.
class PendingBatchBuilder {
 public:
  explicit PendingBatchBuilder(records::Codec codec) : batch_({.codec = codec}) {}

  void add(const records::Record& record, SourceOffset source);
  void reserve(std::size_t unpacked) { batch_.reserve(unpacked); }
  [[nodiscard]] bool empty() const { return spans_.empty(); }
  // Whether the batch would stay within `limit` before compression. The first record always fits.
  [[nodiscard]] bool fits(const records::Record& record, std::size_t limit) const;
  [[nodiscard]] std::size_t unpacked_size() const { return batch_.unpacked_size(); }
  // REQUIRES: not empty.
  PendingBatch finish() &&;

 private:
  records::BatchBuilder batch_;
  std::vector<SourceSpan> spans_;
};

struct SplitBatch {
  std::vector<PendingBatch> parts;  // At least one.
  SourceOffset rest;  // Known if the parts end before this record, since they took too much memory.
};

// Two halves, or more parts if a half is large when unpacked.
// REQUIRES: at least two records. Throws ErrorKind::malformed if the payload is damaged.
SplitBatch split(const PendingBatch& pending);

// From so many records behind, a link joins its tiny batches.
inline constexpr std::int64_t far_behind = 100;

// The largest uncompressed batches that are worth joining. A partition has one connection, on which a broker
// serves one request at a time, and on a long line that limits the rate.
inline constexpr std::size_t near_tiny_bytes = std::size_t{4} << 10;
inline constexpr std::size_t distant_tiny_bytes = std::size_t{32} << 10;
// Whether a request of its own would cost more than encoding it afresh.
bool is_tiny(const records::BatchHeader& header, std::size_t tiny_bytes = near_tiny_bytes);
inline constexpr std::size_t most_joined_bytes = std::size_t{256} << 10;
// Encodes each run of tiny batches of one codec as few, each within `limit` and `most_joined_bytes`.
// A damaged one is left for the target to refuse.
std::vector<PendingBatch> join_tiny(std::vector<PendingBatch> pending_batches, bool keeps_offsets,
                                    std::size_t limit = most_joined_bytes,
                                    std::size_t tiny_bytes = near_tiny_bytes);

}  // namespace twinlog::mirror
