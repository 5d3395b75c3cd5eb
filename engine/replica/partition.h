#pragma once

#include "engine/replica/follower_states.h"
#include "engine/replica/replica.h"

namespace twinlog::engine {

// Where a batch was stored, or why it was not.
struct Appended {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Offset base_offset;
  Offset end_offset;
  Timestamp max_timestamp = no_timestamp;
  bool is_duplicate = false;  // The offsets are then those of the original.
  LeaderEpoch leader_epoch;
};

struct FoundOffset {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  TimedOffset listed;  // Unknown if no record fits.
};

// Since the node started. Bytes are counted as they are stored.
struct PartitionTraffic {
  std::int64_t records_in = 0;
  std::int64_t bytes_in = 0;
  std::int64_t bytes_out = 0;
};

// A replica with the leader's role: it takes writes, tracks its followers and commits. Its calls refuse while
// another broker leads. It is held through a shared_ptr.
class Partition final : public Replica {
 public:
  using Replica::Replica;

  // The error, if any, for a request with this current leader epoch, which may be unknown.
  [[nodiscard]] protocol::ErrorCode status(LeaderEpoch current_leader_epoch = {}) const;
  [[nodiscard]] bool has_min_isr() const;
  [[nodiscard]] const PartitionTraffic& traffic() const { return traffic_; }
  void count_bytes_out(std::int64_t bytes) { traffic_.bytes_out += bytes; }
  // False while a new leader's high watermark may still be below its predecessor's.
  [[nodiscard]] bool knows_watermark() const { return high_watermark_ >= epoch_start_; }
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
  // Of producers whose state has expired.
  void forget_marker_attempts();
  // Changes whenever a transaction of the producer ends here.
  [[nodiscard]] std::int64_t verification_guard(ProducerId id) const;
  // Waits until all before `end` is below the high watermark. It fails if `epoch` ends first.
  Task<protocol::ErrorCode> committed(Offset end, LeaderEpoch epoch, Instant deadline);
  // For acks=1. It waits for the commit until the deadline, and then succeeds if this leader has the batch,
  // flushed as the settings ask. After one such timeout, none waits until the followers have that batch.
  Task<protocol::ErrorCode> stored_on_leader(const Appended& appended, Instant deadline);
  Task<protocol::ErrorCode> committed(const Appended& appended, Instant deadline) {
    return committed(appended.end_offset, appended.leader_epoch, deadline);
  }

  // Like status(), for a replica fetch.
  [[nodiscard]] protocol::ErrorCode replica_fetch_status(LeaderEpoch current_leader_epoch) const;
  // True if the follower has caught up, and is now joining.
  // Call it after validate_epoch().
  bool note_fetch(const FollowerFetch& fetch, bool may_join, Instant now);
  Fetched fetch_for_follower(Offset from, std::int64_t max_bytes, bool at_least_one);
  [[nodiscard]] const FollowerStates& followers() const { return followers_; }
  void finish_isr_expansion(const FollowerStates::Joining& proposed);
  Fetched fetch(Offset from, protocol::IsolationLevel isolation, std::int64_t max_bytes, bool at_least_one);
  // The first readable record at or after `time`; with no time, the one with the greatest timestamp.
  FoundOffset find_offset(std::optional<Timestamp> time, protocol::IsolationLevel isolation);
  // Advances the log start offset durably, and waits until the members of the ISR have done so too.
  Task<protocol::ErrorCode> delete_records_before(Offset offset, Instant deadline);

 private:
  void reset_leader_state() override;
  void advance_high_watermark() override;
  Appended store(records::Batch batch, Timestamp now);
  [[nodiscard]] protocol::ErrorCode write_status() const;

  PartitionTraffic traffic_;
  std::int64_t markers_skipped_ = 0;
  std::int32_t deletions_waiting_ = 0;

  // Of the epoch that this node leads.
  Offset epoch_start_;
  Offset stalled_end_;  // An acks=1 write that ends here was not committed in time.
  FollowerStates followers_;
  std::map<ProducerId, std::pair<std::int32_t, std::int64_t>> marker_attempts_;
};

}  // namespace twinlog::engine
