#pragma once

#include <limits>

#include "common/protocol/field.h"
#include "engine/log/open_file_cache.h"
#include "engine/log/segment_scanner.h"
#include "engine/log/sparse_index.h"

namespace twinlog::engine {

struct SegmentFiles;

// What a checkpoint remembers of a segment, so that a start need not read it.
struct SegmentSummary {
  Offset base_offset;
  Offset end_offset;  // Of its last batch, unless that was lost or compacted away.
  std::int64_t size = 0;
  Timestamp first_timestamp = no_timestamp;  // The first batch's greatest.
  Timestamp max_timestamp = no_timestamp;
  Offset max_timestamp_offset;          // The last offset of the first batch that has it.
  Timestamp created_at = no_timestamp;  // By the clock, at the first append and the last.
  Timestamp written_at = no_timestamp;
  std::int64_t indexed_position = 0;  // Of the last index entries.
  Timestamp indexed_timestamp = no_timestamp;
  std::int64_t offset_index_bytes = 0;
  std::int64_t time_index_bytes = 0;
  std::int64_t staged_generation = 0;  // Above 0 while its files have the cleaner's names.

  // By the records' own times if they have any.
  [[nodiscard]] Timestamp oldest() const {
    return epoch_ms(first_timestamp) < 0 ? created_at : first_timestamp;
  }
  [[nodiscard]] Timestamp newest() const { return epoch_ms(max_timestamp) < 0 ? written_at : max_timestamp; }

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.base_offset, m.end_offset, m.size, m.first_timestamp, m.max_timestamp,
                   m.max_timestamp_offset, m.created_at, m.written_at, m.indexed_position,
                   m.indexed_timestamp, m.offset_index_bytes, m.time_index_bytes, m.staged_generation);
  }
};

struct ReadRequest {
  Offset from;   // The first batch may begin before it.
  Offset limit;  // No batch reaches this far.
  std::int64_t max_bytes = std::numeric_limits<std::int64_t>::max();
  bool at_least_one = true;  // The first batch may then exceed `max_bytes`.
  // The slice then holds no batch without records, except the last one when no record is left.
  bool skips_empty_batches = false;
};

// Whole batches, back to back.
struct Slice {
  std::shared_ptr<File> file;
  std::int64_t position = 0;
  std::int64_t size = 0;
  Offset end_offset;
  bool out_of_room = false;  // Whether `max_bytes` has kept a batch out.
  Bytes copy;                // The batches, if it has no file.

  [[nodiscard]] Bytes read() const;
};

struct TimedOffset {
  Timestamp timestamp = no_timestamp;
  Offset offset;
  LeaderEpoch leader_epoch;
};

using BatchVisitor = std::function<void(const records::Batch&)>;

// One .log file and its two indexes. It opens the file when it needs to. Not thread-safe.
class Segment {
 public:
  // The indexes hold 32-bit offsets and positions.
  static constexpr std::int64_t max_span = std::numeric_limits<std::int32_t>::max();

  // Trusts the summary, without reading the files.
  Segment(Disk& disk, const Path& directory, const SegmentSummary& summary, std::int64_t index_interval);
  // Makes the files of an empty segment.
  static Segment create(Disk& disk, const Path& directory, const SegmentSummary& summary,
                        std::int64_t index_interval);

  [[nodiscard]] const SegmentSummary& summary() const { return summary_; }
  [[nodiscard]] Offset base_offset() const { return summary_.base_offset; }
  [[nodiscard]] Offset end_offset() const { return summary_.end_offset; }
  [[nodiscard]] std::int64_t size() const { return summary_.size; }
  [[nodiscard]] SegmentFiles files() const;
  std::shared_ptr<File> file();
  void set_index_interval(std::int64_t bytes) { index_interval_ = bytes; }

  // After a failure the segment is as it was. The batch must follow the last, within `max_span`.
  void append(const records::Batch& batch, Timestamp now);
  // Accounts for a batch that is already in the file.
  void adopt(const records::BatchHeader& header, std::int64_t position);
  // Skips damaged bytes, so that the segment ends at this size and offset.
  void extend_over_damage(std::int64_t size, Offset end_offset);
  // Durably notes that the offsets from its last batch up to `end_offset` were removed on purpose.
  void end_in_gap(Offset end_offset);
  // Whether that was noted of a segment with this size and end. Otherwise missing batches are damage.
  [[nodiscard]] bool ends_in_gap(std::int64_t size, Offset end_offset) const;

  // Checks the CRCs of all that this process has not just written. Throws ErrorKind::damaged if the first
  // batch wanted is not valid, and otherwise stops before damage. If nothing is left to read here, the slice
  // is empty and has the segment's end offset.
  Slice read(const ReadRequest& request);
  // The first record from `from` on whose timestamp is at least `time`.
  std::optional<TimedOffset> find_time(Timestamp time, Offset from);
  // It starts at or before that offset.
  SegmentScanner scanner_from(Offset offset) { return {file(), range_before(offset)}; }
  // Shows every valid batch. Describes the first damage that reaches `start` or later, if there is any.
  std::optional<std::string> scan(Offset start, const BatchVisitor& visit);
  [[nodiscard]] std::string describe(const Damage& damage, Offset next_valid) const;

  // A copy for another thread, which holds the file open and writes nothing. Given an offset, it serves only
  // reads from there.
  [[nodiscard]] Segment detach(std::optional<Offset> from);
  // Brings what such a read needs into the page cache, and returns the size of its batches.
  std::int64_t prefetch(Offset from, std::int64_t max_bytes);
  // Takes the indexes of a detached copy, if that had to rebuild them.
  void take_indexes(Segment& detached);

  // What the disk refuses stays in memory, for the next call.
  void save_indexes();
  // Reads the whole file, for fresh indexes.
  void reindex();
  // Forgets the batches that reach `end`, without changing the file.
  void shorten(Offset end);
  // Its files are in that directory from now on.
  void relocate(const Path& directory) {
    directory_ = directory;
    file_.reset();
  }
  // Renames a staged segment's files to their final names.
  void unstage();
  // Closes the file if it has not been used since the last call.
  void close_if_idle();
  // All that is in the file so far is checked whenever it is read again.
  void close();

 private:
  using IndexQuery = std::function<bool(IndexEntry)>;

  [[nodiscard]] Segment without_batches() const;
  // Adds the batches that `prefix` lacks, up to `end`, and then becomes it.
  void index_onto(Segment prefix, Offset end);
  void reindex_onto(Segment prefix);
  std::optional<SegmentScanner::Range> look_up(const IndexQuery& early_enough);
  SegmentScanner::Range range_from(const IndexQuery& early_enough);
  SegmentScanner::Range range_before(Offset offset);
  std::optional<Offset> look_up_time(Timestamp time);
  std::optional<Slice> read_trusted(const ReadRequest& request, const SegmentScanner::Range& range);
  Slice read_checked(const ReadRequest& request, const SegmentScanner::Range& range);

  Disk* disk_;
  std::string directory_;
  SegmentSummary summary_;
  std::int64_t index_interval_;
  SparseIndex offsets_;
  SparseIndex times_;
  CachedFile file_;
  std::shared_ptr<File> held_file_;  // Only in a detached copy.
  bool was_reindexed_ = false;
  std::int64_t trusted_from_;
  bool used_ = false;
  bool has_empty_batches_ = false;  // Among those that this process has seen.
  bool indexes_saved_;
};

}  // namespace twinlog::engine
