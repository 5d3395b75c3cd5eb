#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/records/record.h"
#include "engine/log/aborted_transaction.h"
#include "engine/log/log.h"

namespace twinlog::engine {

// One pass of compaction over the older segments of a log. It keeps each key's last record, drops
// aborted ones, and drops tombstones and spent markers delete.retention.ms after it first met them.
//
// step() never touches the Log, so it may run on any thread. While a pass lasts, the log must neither
// expire nor truncate segments.
class LogCleaner {
 public:
  struct Input {
    Offset stable_offset;  // Only segments wholly before it are cleaned.
    std::vector<AbortedTransaction> aborted;
    std::set<Offset> pinned;        // Batches that end here keep their headers, which hold producer state.
    std::int64_t memory_bytes = 0;  // For keys. A pass that runs out leaves the rest to the next.
    Timestamp now;
    bool keeps_tombstones = false;  // And markers, whatever their age.
  };

  // Whether the dirty ratio, max.compaction.lag.ms or a tombstone's deadline calls for a pass.
  static bool due(const Log& log, Offset stable_offset, Timestamp now);

  LogCleaner(const Log& log, Input input);

  [[nodiscard]] bool done() const { return next_to_rewrite_ == sources_.size(); }
  // Blocks while it reads one segment's keys, or writes one segment, which is for Log::replace().
  // Throws ErrorKind::damaged rather than drop what it cannot read.
  std::optional<Segment> step();
  // For Log::note_cleaning(), once done.
  [[nodiscard]] const CleaningProgress& progress() const { return progress_; }

 private:
  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void scan(const SegmentSummary& source, const BatchVisitor& visit) const;
  void note_keys(const records::Batch& batch);
  Segment rewrite_group();
  std::optional<records::Batch> clean_data(const records::Batch& batch, bool keep_header);
  std::optional<records::Batch> clean_marker(const records::Batch& batch, bool keep_header);
  [[nodiscard]] bool is_aborted(const records::BatchHeader& header) const;
  [[nodiscard]] bool keeps(const records::Record& record, const records::BatchHeader& header) const;
  [[nodiscard]] bool past_horizon(const records::BatchHeader& header) const;
  bool start_horizon(records::BatchHeader& header);

  Disk* disk_;
  Path directory_;
  TopicConfig config_;
  Input input_;
  Offset start_offset_;
  std::vector<SegmentSummary> sources_;
  std::map<std::pair<ProducerId, Offset>, Offset> aborted_from_;  // By producer and marker.
  CleaningProgress progress_;  // Its clean end is how far `latest_` reaches.

  std::size_t next_to_read_ = 0;
  std::size_t next_to_rewrite_ = 0;
  std::unordered_map<std::string, Offset, KeyHash, std::equal_to<>> latest_;
  bool out_of_memory_ = false;
  std::set<ProducerId> kept_since_marker_;
};

}  // namespace twinlog::engine
