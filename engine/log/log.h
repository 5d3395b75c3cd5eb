#pragma once

#include <deque>

#include "engine/log/checkpoint.h"
#include "engine/log/log_replay.h"
#include "engine/log/prefetch.h"
#include "engine/log/segment_files.h"
#include "engine/log/sync_failures.h"
#include "engine/settings/topic_config.h"

namespace twinlog::engine {

// What a log's owner derives from its batches. The log stores it in checkpoints and replays the rest.
class LogState {
 public:
  virtual ~LogState() = default;

  // Sees each batch once it is in the log, live and in recovery alike.
  virtual void apply(const records::Batch& batch) = 0;
  [[nodiscard]] virtual Bytes save() const = 0;
  // No bytes mean the state of an empty log.
  virtual void restore(const Bytes& saved) = 0;
};

struct SegmentEnd {
  Offset base_offset;
  std::int64_t size = 0;
};

// The slow part of making a log durable. run() blocks, and may be called on any thread.
class SyncJob {
 public:
  // Throws ErrorKind::disk, or ErrorKind::damaged if an earlier failed fsync has lost data.
  void run() const;

 private:
  friend class Log;

  struct Unsynced {
    Path file;
    SegmentScanner::Range range;
  };

  void rewrite(const Unsynced& part) const;
  void remove_all(const std::vector<SegmentFiles>& segments) const;

  Disk* disk_ = nullptr;
  Path directory_;
  std::shared_ptr<SyncFailures> failures_;
  std::int64_t failures_seen_ = 0;
  std::vector<Unsynced> unsynced_;
  SegmentEnd last_segment_;
  Offset known_damage_end_;
  bool new_directory_ = false;
  bool new_names_ = false;
  Offset end_offset_;
  std::int64_t changes_ = 0;
  std::int64_t rolls_ = 0;
  // Only with a checkpoint:
  std::optional<Checkpoint> checkpoint_;
  std::vector<SegmentFiles> expired_;
  std::vector<SegmentFiles> replaced_;
};

// One partition's batches, in segments. Not thread-safe. Failures of the disk throw ErrorKind::disk.
//
// An append outlives the process at once, and a loss of power after a sync that began later.
// Each segment ends where the next begins, so a missing end is always noticed.
class Log {
 public:
  struct Opening {
    Disk& disk;
    Path directory;  // Must exist.
    TopicConfig config;
    LogState& state;
    bool after_reboot = false;  // Unsynced writes may then have left holes.
    Timestamp now;
  };

  // Recovers what the directory holds, reading only what was appended after the last checkpoint.
  explicit Log(const Opening& opening);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  [[nodiscard]] Disk& disk() const { return *disk_; }
  [[nodiscard]] const Path& directory() const { return directory_; }
  [[nodiscard]] const TopicConfig& config() const { return config_; }
  void configure(const TopicConfig& config);
  // Goes on in a directory that has the same files.
  void relocate(Path directory);
  [[nodiscard]] Offset start_offset() const { return start_offset_; }
  [[nodiscard]] Offset end_offset() const { return segments_.back().end_offset(); }
  [[nodiscard]] Offset synced_offset() const { return synced_offset_; }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::vector<SegmentSummary> segments() const;
  [[nodiscard]] const LeaderEpochs& epochs() const { return epochs_; }
  void begin_epoch(LeaderEpoch epoch) { epochs_.note(epoch, end_offset()); }

  // Stores the batch at its own offsets, which may leave a gap. After a failure the log is as it was.
  // Throws Error if they are below the end.
  void append(const records::Batch& batch, Timestamp now);
  // Removes every batch that reaches `end`, durably. It blocks, and rebuilds the state from the last
  // checkpoint of committed batches. After a failure, open the log again. It must not overlap a sync or a
  // cleaning.
  void truncate(Offset end);
  // The same for every batch; the log then starts and ends at `offset`.
  void restart_at(Offset offset);

  // Batches from one segment; none at the end. Throws ErrorKind::damaged if the first is not valid.
  Slice read(const ReadRequest& request);
  // The first record whose timestamp is at least `time`. Throws ErrorKind::damaged.
  std::optional<TimedOffset> find_time(Timestamp time);
  // The first record with the greatest timestamp. Throws ErrorKind::damaged.
  std::optional<TimedOffset> find_newest();
  // False for what was written in the last minute or two, up to some megabytes, and so is in the page cache.
  [[nodiscard]] bool is_cold(Offset offset) const;
  // For read(), and for find_time() or find_newest(). Nothing if there is nothing to prefetch.
  std::optional<Prefetch> begin_prefetch(Offset from);
  std::optional<Prefetch> begin_search_prefetch(std::optional<Timestamp> time);
  // Takes the indexes that it has rebuilt.
  void finish_prefetch(Prefetch& prefetch);
  // Shows every valid batch in order. Damage is logged.
  void replay(const BatchVisitor& visit) { replay_from(start_offset_, visit); }
  [[nodiscard]] LogReplay begin_replay(Offset from);

  // Hides the records before `offset`; durable at the next checkpoint. REQUIRES: it is not past the end.
  void advance_start(Offset offset);
  // Drops the segments that are hidden or past retention, up to `limit`. The next checkpoint frees them.
  void expire(Timestamp now, Offset limit);
  // Starts a new segment if the last has records older than `age`.
  void roll_if_older(Duration age, Timestamp now);
  // Closes the files that have not been used since the last call.
  void close_if_idle();

  [[nodiscard]] const CleaningProgress& cleaning() const { return cleaning_; }
  // Whether no segment is staged, so that no file will be renamed under a cleaner.
  [[nodiscard]] bool has_no_staged_segments() const;
  // Puts a cleaned segment in the place of those with the same offsets; durable at the next checkpoint.
  void replace(Segment cleaned);
  void note_cleaning(const CleaningProgress& progress);

  // Whether a checkpoint would say anything new, and whether it would also free space or seal a segment.
  [[nodiscard]] bool changed() const { return changes_ != checkpointed_changes_; }
  [[nodiscard]] bool checkpoint_due() const;
  // Whether an fsync has failed, so that the next sync first writes the unsynced batches again.
  [[nodiscard]] bool needs_rewrite() const { return sync_failures_->count() > 0; }
  // A sync has three steps, so that the middle one can leave the thread. One at a time.
  enum class Sync : std::uint8_t { data, checkpoint };
  // No truncation is expected below `committed`.
  [[nodiscard]] SyncJob begin_sync(Sync kind, Offset committed = largest_offset);
  void finish_sync(const SyncJob& job);
  // All three steps.
  void sync(Sync kind, Offset committed = largest_offset);

 private:
  friend class LogRecovery;

  [[nodiscard]] bool must_roll(const records::BatchHeader& header, Timestamp now) const;
  void roll(Offset base);
  void note(const records::Batch& batch, Offset end_before);
  void replay_from(Offset from, const BatchVisitor& visit);
  void keep_state(SavedState latest, Offset committed);
  void age_recent_writes();
  void drop_first_segment();
  Slice read_first_slice(const ReadRequest& request);
  void sync_file(Segment& segment);

  Disk* disk_;
  Path directory_;
  TopicConfig config_;
  LogState* state_;
  std::deque<Segment> segments_;  // Never empty. Only the last is written to.
  Offset start_offset_{0};
  LeaderEpochs epochs_;
  CleaningProgress cleaning_;
  std::vector<SavedState> states_;  // The last that is known to be committed, and at most one later.

  std::pair<Offset, Offset> recent_starts_;  // The log's end at the last two calls of age_recent_writes().
  std::int64_t recent_bytes_ = 0;
  std::int64_t layout_changes_ = 0;  // Counts the times that segments were cut, replaced or renamed.

  Offset synced_offset_{0};
  SegmentEnd synced_segment_;  // The one that ended at `synced_offset_`.
  Offset known_damage_end_;    // Of the damage that recovery has reported.
  std::shared_ptr<SyncFailures> sync_failures_ = std::make_shared<SyncFailures>(*disk_, directory_);
  bool new_directory_ = true;
  std::int64_t changes_ = 0;
  std::int64_t checkpointed_changes_ = 0;
  std::int64_t rolls_ = 0;
  std::int64_t synced_rolls_ = 0;
  std::int64_t checkpointed_rolls_ = 0;
  std::vector<SegmentFiles> expired_;   // May go at any time.
  std::vector<SegmentFiles> replaced_;  // May go once a checkpoint names their successors.
};

// A jump in offsets above this starts a new segment there, as the indexes could not span it.
inline constexpr std::int64_t longest_gap_in_segment = std::int64_t{1} << 30;

}  // namespace twinlog::engine
