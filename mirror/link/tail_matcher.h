#pragma once

#include <deque>
#include <optional>

#include "common/records/record_reader.h"
#include "mirror/pipeline/pending_batch.h"
#include "mirror/state/link_progress.h"

namespace twinlog::mirror {

// Whether `copy` holds what `original` does. A target that stamps its own times cannot keep those.
bool is_copy_of(const records::Record& copy, const records::Record& original, bool stamped);

struct TailReport {
  bool sequence_holds = true;
  ProducerEpoch highest_epoch;
  std::int64_t unmatched = 0;
  // By their sequences, the records that landed after the last match, though the target has cleaned some.
  std::int64_t landed_since = 0;
  // A copy differs from the very record that its sequence stands for, whatever a cleaner has removed before
  // that.
  bool is_contradicted = false;
  // The link wrote some of them, and neither a cleaner nor retention explains that the source lacks those.
  bool lacks_originals = false;
  // The source has no later record with the key of one, so it has lost the original or cleaned a tombstone.
  bool lacks_keys = false;
  SourceOffset first_gap;  // That the cleaner has left in what was read of the source.
};

// Finds what landed after a link's position, by comparing the target's tail with the source, and adds it
// to the progress. A source record counts only if an equal one follows the last match on the target, or if
// sequences prove that it went before such a one. So the worst that can happen is a second copy. Does no I/O.
class TailMatcher {
 public:
  // Give `target_start` only if the progress's sequence is that of its next source record.
  explicit TailMatcher(LinkProgress& progress, TargetOffset target_start = {})
      : progress_(&progress),
        writer_(progress.position.producer),
        next_(writer_.sequence),
        after_match_(next_),
        target_start_(target_start) {}

  // The target's committed batches from the progress on, in order. Other writers' are passed over.
  void add_target(const records::Batch& batch);
  // The target's cleaner has removed this many more records, of any writer, among those batches.
  void add_cleaned(std::int64_t records) { cleaned_ += records; }
  // What a pipeline would send, in order.
  void add_source(PendingBatch pending);
  // Each batch of the source, in order, whether or not it is sent. They show how little a gap can have held.
  void add_source_header(const records::BatchHeader& header) { source_headers_.push_back(header); }
  // Compares until one side runs out. Throws ErrorKind::malformed for a damaged payload.
  void match();
  // Whether target records are waiting for more of the source.
  [[nodiscard]] bool wants_source() const { return !target_.empty(); }

  // Records of ours, or of an unknown writer, that matched nothing and that no gap in the source explains.
  [[nodiscard]] std::int64_t unmatched() const { return seen_ - matched_ - compacted_; }
  // Whether all that landed is the source's next records, under unbroken sequences of this epoch.
  [[nodiscard]] bool sequence_holds() const { return unbroken_ && seen_ == matched_; }
  [[nodiscard]] ProducerEpoch highest_epoch() const { return std::max(highest_epoch_, writer_.epoch); }
  [[nodiscard]] TailReport report() const;

 private:
  [[nodiscard]] std::int64_t deleted_copies_before(const records::BatchHeader& first) const;
  [[nodiscard]] bool has_sequences(const records::BatchHeader& header) const;
  [[nodiscard]] std::optional<std::int64_t> sent_before_copy() const;
  [[nodiscard]] bool went_before_copy(SourceOffset original) const;
  bool stands_for(SourceOffset original);
  void count_source_records(SourceOffset end);
  void add_match(const Run& run);
  bool match_unopened();
  void open_source();
  void step_source();
  void match_one_record();
  void blame_compaction(SourceOffset next_original);

  LinkProgress* progress_;
  records::ProducerStamp writer_;
  Sequence next_;
  Sequence after_match_;
  TargetOffset target_start_;
  std::int64_t to_pass_ = 0;      // Source records whose copies the target has deleted.
  std::int64_t cleaned_ = 0;      // On the target, and not yet taken for the copy of a source record.
  std::int64_t passed_ = 0;       // Source records that were so taken, since the last match.
  std::int64_t mismatched_ = 0;   // Copies, likewise.
  std::int64_t still_there_ = 0;  // Source records before the one that is compared, likewise.
  ProducerEpoch highest_epoch_;
  bool unbroken_ = true;
  bool is_contradicted_ = false;
  std::int64_t seen_ = 0;
  std::int64_t matched_ = 0;
  std::int64_t compacted_ = 0;
  SourceOffset gap_start_;
  std::int64_t in_gap_ = 0;  // Of those, since the last match.

  std::deque<records::Batch> target_;
  std::deque<PendingBatch> source_;
  std::deque<records::BatchHeader> source_headers_;
  // Each is set while the first batch of its side is open.
  std::optional<records::RecordReader> target_reader_;
  std::optional<records::RecordReader> source_reader_;
  const records::Record* copy_ = nullptr;
  const records::Record* source_record_ = nullptr;
  std::size_t source_span_ = 0;
  std::int64_t source_step_ = 0;  // Within that span.
};

}  // namespace twinlog::mirror
