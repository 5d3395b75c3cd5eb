#pragma once

#include <functional>

#include "common/io/event.h"
#include "common/protocol/enums.h"
#include "engine/partition/producer_states.h"

namespace twinlog::engine {

// What the metadata says of one partition.
struct PartitionSpec {
  TopicPartition name;
  Uuid topic_id;
  LeaderEpoch leader_epoch{0};
  TopicConfig config;
};

// Where a batch was stored, or why it was not.
struct Appended {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Offset base_offset;
  Offset end_offset;
  Timestamp max_timestamp = no_timestamp;
  bool repeat = false;  // The offsets are then the first copy's.
};

struct Fetched {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Slice batches;
  std::vector<AbortedTransaction> aborted;  // Only under read_committed.
  bool more = false;                        // Whether readable batches follow these.
};

struct FoundOffset {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  TimedOffset place;  // Unknown if no record fits.
};

// Since the node started. Bytes are counted as they are stored.
struct PartitionTraffic {
  std::int64_t records_in = 0;
  std::int64_t bytes_in = 0;
  std::int64_t bytes_out = 0;
};

// One partition, as its leader sees it. It belongs to one loop, and is held through a shared_ptr.
//
// Readers see only what is below the high watermark. With one replica, that is the log's end, except
// while the flush settings hold it back for a sync.
class Partition {
 public:
  // It is offline until load() succeeds.
  Partition(Disk& disk, Path folder, PartitionSpec spec);

  // Recovers the log. Throws Error.
  void load(bool after_reboot, Timestamp now);
  void configure(const PartitionSpec& spec);
  // From now on it refuses everything. Its files are in use until it is no longer busy().
  void retire();
  [[nodiscard]] bool loaded() const { return log_.has_value(); }
  [[nodiscard]] bool busy() const { return syncing_ || cleaning_; }

  // Whether it can serve a client that believes in this leader epoch, or in none.
  [[nodiscard]] protocol::ErrorCode status(LeaderEpoch believed = {}) const;
  [[nodiscard]] const PartitionSpec& spec() const { return spec_; }
  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const ProducerStates& producers() const { return producers_; }
  [[nodiscard]] const PartitionTraffic& traffic() const { return traffic_; }
  void count_bytes_out(std::int64_t bytes) { traffic_.bytes_out += bytes; }
  [[nodiscard]] bool refuses_writes() const { return write_failed_; }
  // These are unknown or zero while it is offline.
  [[nodiscard]] std::int64_t size() const { return log_ ? log_->size() : 0; }
  [[nodiscard]] Offset start_offset() const { return log_ ? log_->start_offset() : Offset{}; }
  [[nodiscard]] Offset end_offset() const { return log_ ? log_->end_offset() : Offset{}; }
  [[nodiscard]] Offset high_watermark() const { return high_watermark_; }
  [[nodiscard]] Offset last_stable_offset() const;
  [[nodiscard]] Offset readable_end(protocol::IsolationLevel isolation) const;
  [[nodiscard]] LeaderEpoch epoch_at(Offset offset) const;
  [[nodiscard]] EpochEnd end_of_epoch(LeaderEpoch epoch) const;

  // Gives a validated batch its offsets, in place, and appends it unless its producer's state forbids.
  // It never suspends. Answer the client only after committed().
  Appended append(records::Batch batch, SequenceRule rule, Timestamp now);
  // The same for a coordinator's batch, made by records::BatchBuilder. A transactional one carries its
  // producer's id and epoch, and no sequence. Refusals: RECORD_LIST_TOO_LARGE,
  // INVALID_PRODUCER_EPOCH, and those of status().
  Appended append_internal(records::Batch batch, Timestamp now);
  // Use Partitions::append_marker(), which tells the group coordinator too.
  Appended append_marker(const records::Marker& marker, Timestamp now);
  // Waits until all before `end` is below the high watermark, and so on disk if the flush settings ask.
  Task<protocol::ErrorCode> committed(Offset end, Instant deadline);

  Fetched fetch(Offset from, protocol::IsolationLevel isolation, std::int64_t max_bytes, bool at_least_one);
  // The first readable record at or after `time`; with no time, the one with the greatest timestamp.
  FoundOffset find_offset(std::optional<Timestamp> time, protocol::IsolationLevel isolation);
  // Blocks while it shows every batch in order, markers and aborted ones too (see read_marker()).
  // Damage is logged and passed over. Throws DiskError.
  void replay(const BatchVisitor& visit);
  // The event is notified whenever a fetch could have a new answer, until unwatch().
  void watch(io::Event& event) { watchers_.push_back(&event); }
  void unwatch(io::Event& event) { std::erase(watchers_, &event); }

  // Durably hides the records before `offset`.
  Task<protocol::ErrorCode> delete_before(Offset offset);
  // Applies retention, unless a cleaning is under way.
  void expire(Timestamp now);
  // Forgets idle producers and closes idle files.
  void sweep(Timestamp now, Duration producer_id_expiration);
  // Runs a pass of compaction if one is due.
  Task<> clean(Timestamp now, std::int64_t memory_bytes);
  // What should be synced now. A periodic call asks for a checkpoint after any change.
  [[nodiscard]] std::optional<Log::Sync> sync_due(Timestamp now, bool periodic) const;
  // Syncs off the loop, after any sync under way. False, and logged, if the disk fails.
  Task<bool> sync(Log::Sync kind);
  // Blocks for a last checkpoint. REQUIRES: the loop's tasks have been abandoned.
  void close();

 private:
  Appended store(records::Batch batch, Timestamp now);
  void advance_high_watermark();
  void wake_readers();
  protocol::ErrorCode report(std::string_view activity, const Error& fault) const;

  Disk* disk_;
  Path folder_;
  PartitionSpec spec_;
  ProducerStates producers_;
  std::optional<Log> log_;
  bool retired_ = false;
  bool write_failed_ = false;
  PartitionTraffic traffic_;

  Offset high_watermark_;
  Offset sync_wanted_{0};  // The high watermark waits until the log is synced this far.
  Timestamp unsynced_since_ = no_timestamp;
  std::vector<io::Event*> watchers_;

  bool syncing_ = false;
  bool cleaning_ = false;
  io::Event sync_ended_;
};

}  // namespace twinlog::engine
