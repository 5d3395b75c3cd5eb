#pragma once

#include <functional>

#include "common/io/event.h"
#include "common/protocol/enums.h"
#include "engine/log/log_copy.h"
#include "engine/metadata/topic.h"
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

struct Fetched {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Slice batches;
  std::vector<AbortedTransaction> aborted;  // Only under read_committed.
  bool more = false;                        // Whether readable batches follow these.
};

// Whether a log that ends at `reader` is a prefix of this one.
struct EpochValidation {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  EpochEnd divergence;
};

// This node's copy of one partition, whatever its role: the log, its high watermark and their upkeep.
// partition.h adds the leader's role, and follower.h the follower's. It belongs to one loop.
//
// Readers see only what is below the high watermark: what every replica that could be elected has, and what
// is on disk if the flush settings ask for that.
class Replica {
 public:
  // It is offline until load() succeeds.
  Replica(Disk& disk, Path directory, PartitionSpec spec);
  virtual ~Replica() = default;

  // Recovers the log. All before `watermark` is known to be committed. Throws Error.
  void load(bool after_reboot, Offset watermark, Timestamp now);
  // The same on another thread.
  Task<> load_off_loop(bool after_reboot, Offset watermark);
  void configure(const PartitionSpec& spec);
  // From now on it refuses everything. Its files are in use until it is no longer busy().
  void retire();
  [[nodiscard]] bool loaded() const { return log_ != nullptr; }
  [[nodiscard]] bool usable() const { return log_ && !retired_ && !is_offloaded_ && !lost_writes_; }
  // Set once a failed fsync has lost records for certain. The broker must then stop.
  [[nodiscard]] const std::optional<std::string>& lost_writes() const { return lost_writes_; }
  [[nodiscard]] bool may_have_lost_writes() const { return log_ && log_->needs_rewrite(); }
  [[nodiscard]] bool busy() const { return syncing_ || cleaning_ || is_offloaded_; }

  [[nodiscard]] const PartitionSpec& spec() const { return spec_; }
  [[nodiscard]] LeaderEpoch leader_epoch() const { return spec_.registration.leader_epoch; }
  [[nodiscard]] bool leads() const { return spec_.node.known() && spec_.registration.leader == spec_.node; }
  // Whether its log has a later leader epoch than the metadata, which must then be an old copy. It neither
  // leads nor follows until the metadata has caught up.
  [[nodiscard]] bool is_ahead_of_metadata() const { return rank().epoch > leader_epoch(); }
  [[nodiscard]] const Path& directory() const { return directory_; }
  [[nodiscard]] const ProducerStates& producers() const { return producers_; }
  [[nodiscard]] bool refuses_writes() const { return write_failed_ || (sync_failed_ && needs_sync()); }
  // Whether the flush settings ask for more to be on disk.
  [[nodiscard]] bool needs_sync() const {
    return log_ && (log_->synced_offset() < sync_wanted_ || needs_epoch_sync());
  }
  // These are unknown or zero while it is offline.
  [[nodiscard]] std::int64_t size() const { return log_ ? log_->size() : 0; }
  [[nodiscard]] Offset start_offset() const { return log_ ? log_->start_offset() : Offset{}; }
  [[nodiscard]] Offset end_offset() const { return log_ ? log_->end_offset() : Offset{}; }
  [[nodiscard]] Offset high_watermark() const { return high_watermark_; }
  [[nodiscard]] LogEnd log_end() const { return {epoch_at(end_offset() - 1), end_offset()}; }
  // Elections pick the highest. An epoch that this replica led counts even without records, since a leader
  // has all committed records.
  [[nodiscard]] LogEnd rank() const { return {epoch_at(end_offset()), end_offset()}; }
  [[nodiscard]] Offset last_stable_offset() const;
  [[nodiscard]] Offset readable_end(protocol::IsolationLevel isolation) const;
  [[nodiscard]] LeaderEpoch epoch_at(Offset offset) const;
  [[nodiscard]] EpochEnd end_of_epoch(LeaderEpoch epoch) const;
  [[nodiscard]] EpochValidation validate_epoch(LogEnd reader) const;

  // With flush.messages=1, a new leader serves no follower and commits nothing until its epoch is on disk.
  // After a power loss on all replicas, an earlier leader's uncommitted records could otherwise win the
  // election.
  [[nodiscard]] bool needs_epoch_sync() const;

  // The caller checks that this replica may serve the consumer.
  Fetched read_for_consumer(Offset from, protocol::IsolationLevel isolation, std::int64_t max_bytes,
                            bool at_least_one);
  [[nodiscard]] bool is_cold(Offset offset) const { return usable() && log_->is_cold(offset); }
  // Runs a step of Log's prefetching, unless the log is offline. A failure is left for the read to report.
  void prefetch_step(const std::function<void(Log&)>& step);
  // Blocks while it shows every batch in order, markers and aborted ones too (see read_marker()).
  // Damage is logged and ignored. Throws ErrorKind::disk.
  void replay(const BatchVisitor& visit);
  // The same for another thread.
  [[nodiscard]] LogReplay begin_replay(Offset from) { return log_->begin_replay(from); }
  // The event is notified whenever a fetch could have a new response, until unwatch().
  void watch(io::Event& event, bool as_follower) {
    (as_follower ? follower_watchers_ : consumer_watchers_).push_back(&event);
  }
  void unwatch(io::Event& event, bool as_follower) {
    std::erase(as_follower ? follower_watchers_ : consumer_watchers_, &event);
  }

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
  // Blocks for a last checkpoint; false if that fails. Call it after the loop's tasks have been abandoned.
  bool close();

  // Called after each piece of a move, with its size. Returns how much to copy next, or 0 to cancel.
  using MovePace = std::function<Task<std::int64_t>(const LogCopy& copy, std::int64_t bytes)>;
  // Moves to another log directory while it serves. Returns the old directory, renamed for deletion, or
  // nothing if the move was cancelled or the log went offline. Throws Error, having stayed where it was.
  Task<std::optional<Path>> move_to(Path log_directory, const MovePace& pace);

  // Both throw Error.
  void append_as_follower(const Bytes& batches, Offset leader_start, Offset leader_watermark);
  Task<> truncate_off_loop(const std::function<void(Log&)>& change);

  // Logs a failure once, and returns the error for a client.
  protocol::ErrorCode report(std::string_view activity, const Error& fault) const;

 protected:
  // Called when a leader epoch begins, and when the log has been loaded or truncated.
  virtual void reset_leader_state() = 0;
  // Called whenever more may have become committed.
  virtual void advance_high_watermark() = 0;

  void write(const records::Batch& batch, Timestamp now);
  Fetched read(const ReadRequest& request);
  void raise_high_watermark(Offset offset);
  void wake_all();
  static void wake(const std::vector<io::Event*>& watchers);

  PartitionSpec spec_;
  ProducerStates producers_;
  std::unique_ptr<Log> log_;
  Offset high_watermark_;
  // A marker that is not committed yet, and its transaction's start.
  std::vector<std::pair<Offset, Offset>> ending_;
  std::vector<io::Event*> follower_watchers_;
  bool retired_ = false;
  bool syncing_ = false;
  io::Event progressed_;  // A sync has ended, or the watermark, a follower's start or the role has changed.

 private:
  static std::unique_ptr<Log> open_log(const Log::Opening& opening);
  void go_online(std::unique_ptr<Log> log, Offset watermark, Timestamp now);
  Task<> checkpoint_for_move();
  Task<> copy_and_switch(LogCopy& copy, const MovePace& pace, std::optional<Path>& old);
  Task<> switch_to(LogCopy& copy, std::optional<Path>& old);
  void begin_epoch();
  void apply_flush_messages();

  Disk* disk_;
  Path directory_;
  bool write_failed_ = false;
  bool sync_failed_ = false;
  std::optional<std::string> lost_writes_;
  Offset sync_wanted_{0};  // The high watermark waits until the log is synced this far.
  Timestamp unsynced_since_ = no_timestamp;
  LeaderEpoch synced_epoch_;
  std::vector<io::Event*> consumer_watchers_;
  bool cleaning_ = false;      // Or moving. Either keeps retention, truncation and the other out.
  bool is_offloaded_ = false;  // Another thread has the log and the producer state, or is about to.
};

}  // namespace twinlog::engine
