#pragma once

#include <functional>

#include "common/io/event.h"
#include "common/protocol/enums.h"
#include "engine/replica/follower_states.h"
#include "engine/replica/producer_states.h"

namespace twinlog::engine {

// What the metadata says of one partition.
struct PartitionSpec {
  TopicPartition name;
  Uuid topic_id;
  TopicConfig config;
  BrokerId node;  // This one. Unknown until it has registered, since the partition's state dates from its
                  // last run.
  PartitionRegistration registration;
  bool leader_throttled = false;
  bool follower_throttled = false;
  Uuid adopts;  // Topic::adopts.
  bool must_have_log =
      false;  // The broker is starting, and the metadata says that it has all committed records.
};

// Where a batch was stored, or why it was not.
struct Appended {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Offset base_offset;
  Offset end_offset;
  Timestamp max_timestamp = no_timestamp;
  bool repeat = false;  // A duplicate. The offsets are those of the original.
  LeaderEpoch leader_epoch;
};

struct Fetched {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Slice batches;
  std::vector<AbortedTransaction> aborted;  // Only under read_committed.
  bool more = false;                        // Whether readable batches follow these.
};

// A leader's response to a follower.
struct ReplicaFetchResult {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Offset start;
  Offset high_watermark;
  EpochEnd divergence;  // Known if the follower holds records that the leader does not.
  Bytes batches;
};

// Whether a log that ends at `reader` is a prefix of this one.
struct EpochValidation {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  EpochEnd divergence;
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

// This node's replica of one partition. It belongs to one loop, and is held through a shared_ptr.
//
// Readers see only what is below the high watermark: what every replica that could be elected has, and what
// is on disk if the flush settings ask for that.
class Partition {
 public:
  // It is offline until load() succeeds.
  Partition(Disk& disk, Path directory, PartitionSpec spec);

  // Recovers the log. All before `watermark` is known to be committed. Throws Error.
  void load(bool after_reboot, Offset watermark, Timestamp now);
  void configure(const PartitionSpec& spec);
  // From now on it refuses everything. Its files are in use until it is no longer busy().
  void retire();
  [[nodiscard]] bool loaded() const { return log_ != nullptr; }
  [[nodiscard]] bool usable() const { return log_ && !retired_ && !truncating_ && !lost_writes_; }
  // Set once a failed fsync has lost records for certain. The broker must then stop.
  [[nodiscard]] const std::optional<std::string>& lost_writes() const { return lost_writes_; }
  [[nodiscard]] bool may_have_lost_writes() const { return log_ && log_->needs_rewrite(); }
  [[nodiscard]] bool busy() const { return syncing_ || cleaning_ || truncating_; }

  // The error, if any, for a request with this current leader epoch, which may be unknown.
  [[nodiscard]] protocol::ErrorCode status(LeaderEpoch believed = {}) const;
  [[nodiscard]] const PartitionSpec& spec() const { return spec_; }
  [[nodiscard]] LeaderEpoch leader_epoch() const { return spec_.registration.leader_epoch; }
  [[nodiscard]] bool leads() const { return spec_.node.known() && spec_.registration.leader == spec_.node; }
  [[nodiscard]] bool has_min_isr() const;
  // Whether its log has a later leader epoch than the metadata, which must then be an old copy. It neither
  // leads nor follows until the metadata has caught up.
  [[nodiscard]] bool is_ahead_of_metadata() const { return rank().epoch > leader_epoch(); }
  [[nodiscard]] const Path& directory() const { return directory_; }
  [[nodiscard]] const ProducerStates& producers() const { return producers_; }
  [[nodiscard]] const PartitionTraffic& traffic() const { return traffic_; }
  void count_bytes_out(std::int64_t bytes) { traffic_.bytes_out += bytes; }
  [[nodiscard]] bool refuses_writes() const { return write_failed_ || (sync_failed_ && owes_sync()); }
  // Whether the flush settings ask for more to be on disk.
  [[nodiscard]] bool owes_sync() const {
    return log_ && (log_->synced_offset() < sync_wanted_ || owes_epoch_sync());
  }
  // These are unknown or zero while it is offline.
  [[nodiscard]] std::int64_t size() const { return log_ ? log_->size() : 0; }
  [[nodiscard]] Offset start_offset() const { return log_ ? log_->start_offset() : Offset{}; }
  [[nodiscard]] Offset end_offset() const { return log_ ? log_->end_offset() : Offset{}; }
  [[nodiscard]] Offset high_watermark() const { return high_watermark_; }
  // False while a new leader's watermark may still be below what the last one showed.
  [[nodiscard]] bool knows_watermark() const { return high_watermark_ >= epoch_start_; }
  [[nodiscard]] LogEnd log_end() const { return {epoch_at(end_offset() - 1), end_offset()}; }
  // Elections pick the highest. An epoch that this replica led counts even without records, since a leader
  // has all committed records.
  [[nodiscard]] LogEnd rank() const { return {epoch_at(end_offset()), end_offset()}; }
  [[nodiscard]] Offset last_stable_offset() const;
  [[nodiscard]] Offset readable_end(protocol::IsolationLevel isolation) const;
  [[nodiscard]] LeaderEpoch epoch_at(Offset offset) const;
  [[nodiscard]] EpochEnd end_of_epoch(LeaderEpoch epoch) const;
  [[nodiscard]] EpochValidation validate_epoch(LogEnd reader) const;

  // Gives a validated batch its offsets, in place, and appends it unless its producer's state forbids.
  // It never suspends. Respond to the client only after committed().
  Appended append(records::Batch batch, SequenceRule rule, Timestamp now);
  // The same for a coordinator's batch, made by records::BatchBuilder. A transactional one carries its
  // producer's id and epoch, and no sequence. Errors: RECORD_LIST_TOO_LARGE,
  // NOT_ENOUGH_REPLICAS, INVALID_PRODUCER_EPOCH, and those of status().
  Appended append_internal(records::Batch batch, Timestamp now);
  // Use Partitions::append_marker(), which tells the group coordinator too.
  Appended append_marker(const records::Marker& marker, Timestamp now);
  // False for a request that its coordinator has since repeated, which could end the next transaction.
  bool take_marker_attempt(const records::Marker& marker, std::int64_t attempt);
  // Changes whenever a transaction of the producer ends here.
  [[nodiscard]] std::int64_t marker_stamp(ProducerId id) const;
  // Waits until all before `end` is below the high watermark. It fails if `epoch` ends first.
  Task<protocol::ErrorCode> committed(Offset end, LeaderEpoch epoch, Instant deadline);
  // For acks=1. It waits for the commit until the deadline, and then succeeds if this leader has the batch,
  // flushed as the settings ask. Once one has waited in vain, none waits until the followers have that batch.
  Task<protocol::ErrorCode> stored_on_leader(const Appended& appended, Instant deadline);
  Task<protocol::ErrorCode> committed(const Appended& appended, Instant deadline) {
    return committed(appended.end_offset, appended.leader_epoch, deadline);
  }

  // With flush.messages=1, a new leader serves no follower and commits nothing until its epoch is on disk.
  // After a power loss on all replicas, an earlier leader's uncommitted records could otherwise win the
  // election.
  [[nodiscard]] bool owes_epoch_sync() const;
  // Like status(), for a replica fetch.
  [[nodiscard]] protocol::ErrorCode replica_fetch_status(LeaderEpoch believed) const;
  // The leader's part of replication. True if the follower has caught up, and is now joining.
  // REQUIRES: validate_epoch() has accepted it.
  bool note_fetch(const FollowerFetch& fetch, bool may_join, Instant now);
  Fetched fetch_for_follower(Offset from, std::int64_t max_bytes, bool at_least_one);
  [[nodiscard]] const FollowerStates& followers() const { return followers_; }
  void finish_isr_expansion(const FollowerStates::Joining& proposed);
  // The follower's part: applies the response to a fetch from log_end() in that epoch, unless it is stale.
  Task<protocol::ErrorCode> apply_replica_fetch(LeaderEpoch epoch, LogEnd asked, ReplicaFetchResult result);

  Fetched fetch(Offset from, protocol::IsolationLevel isolation, std::int64_t max_bytes, bool at_least_one);
  // The first readable record at or after `time`; with no time, the one with the greatest timestamp.
  FoundOffset find_offset(std::optional<Timestamp> time, protocol::IsolationLevel isolation);
  // Blocks while it shows every batch in order, markers and aborted ones too (see read_marker()).
  // Damage is logged and ignored. Throws ErrorKind::disk.
  void replay(const BatchVisitor& visit);
  // The same for another thread. REQUIRES: usable().
  [[nodiscard]] LogReplay begin_replay(Offset from) { return log_->begin_replay(from); }
  // The event is notified whenever a fetch could have a new response, until unwatch().
  void watch(io::Event& event, bool as_follower) {
    (as_follower ? follower_watchers_ : consumer_watchers_).push_back(&event);
  }
  void unwatch(io::Event& event, bool as_follower) {
    std::erase(as_follower ? follower_watchers_ : consumer_watchers_, &event);
  }

  // Durably hides the records before `offset`, and waits until the ISR's members hide them too.
  Task<protocol::ErrorCode> delete_before(Offset offset, Instant deadline);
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
  // Blocks for a last checkpoint; false if that fails. REQUIRES: the loop's tasks have been abandoned.
  bool close();

 private:
  Appended store(records::Batch batch, Timestamp now);
  void write(const records::Batch& batch, Timestamp now);
  [[nodiscard]] protocol::ErrorCode write_status() const;
  Fetched read(const ReadRequest& request);
  void begin_epoch();
  void apply_flush_messages();
  void advance_high_watermark();
  void wake_all();
  static void wake(const std::vector<io::Event*>& watchers);
  void append_as_follower(const ReplicaFetchResult& result);
  Task<> truncate_off_loop(const std::function<void(Log&)>& change);
  protocol::ErrorCode report(std::string_view activity, const Error& fault) const;

  Disk* disk_;
  Path directory_;
  PartitionSpec spec_;
  ProducerStates producers_;
  std::unique_ptr<Log> log_;
  bool retired_ = false;
  bool write_failed_ = false;
  bool sync_failed_ = false;
  std::optional<std::string> lost_writes_;
  PartitionTraffic traffic_;

  Offset high_watermark_;
  Offset sync_wanted_{0};  // The high watermark waits until the log is synced this far.
  Timestamp unsynced_since_ = no_timestamp;
  std::vector<io::Event*> consumer_watchers_;
  std::vector<io::Event*> follower_watchers_;

  // Of the epoch that this node leads.
  Offset epoch_start_;
  Offset stalled_end_;  // An acks=1 write that ends here was not committed in time.
  LeaderEpoch synced_epoch_;
  FollowerStates followers_;
  // A marker that is not committed yet, and its transaction's start.
  std::vector<std::pair<Offset, Offset>> ending_;
  std::map<ProducerId, std::pair<std::int32_t, std::int64_t>> marker_attempts_;
  std::int64_t markers_passed_over_ = 0;
  std::int32_t deletions_waiting_ = 0;

  bool syncing_ = false;
  bool cleaning_ = false;
  bool truncating_ = false;
  io::Event progressed_;  // A sync has ended, or the watermark, a follower's start or the role has changed.
};

}  // namespace twinlog::engine
