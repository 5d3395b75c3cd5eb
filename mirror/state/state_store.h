#pragma once

#include "common/client/cluster.h"
#include "common/io/mutex.h"
#include "mirror/state/commit_order.h"
#include "mirror/state/journal.h"

namespace twinlog::mirror {

// Reads a flow's state topic and writes a journal to it. Needs no worker, so commands use it too.
class StateStore {
 public:
  StateStore(client::Cluster& target, std::string_view source_alias)
      : target_(&target), partition_{state_topic(source_alias), 0} {}

  // Reads the whole topic. Returns false if there is no such topic.
  Task<bool> load();
  // Reads all that was added before the call. Throws ErrorKind::state_lost, and after that always.
  Task<> follow();
  // Loads it, or follows it once it is loaded.
  Task<bool> refresh();
  // After ErrorKind::state_lost: the next refresh() loads the topic that is there now.
  void start_over();
  // As follow(), until the transaction that holds the batch at `offset` has ended.
  Task<> follow_past(Offset offset);
  // `listener` is told after each follow(), with a time before which all writes have now been read.
  void on_followed(std::function<void(Instant)> listener) { on_followed_ = std::move(listener); }

  // Each returns once such changes from before the call are on the target. After a failure, call it again.
  Task<> store_link_progress() { return write(&Journal::take_link_progress); }
  Task<> store_notes() { return write(&Journal::take_notes); }
  // For records that follow from the state as it is read now, and that others write too. They give way to any
  // that is decided later, however long they wait. After a failure, read and decide again.
  Task<> store_as_read(std::vector<client::Message> messages);
  // The changed progress, for a caller that writes it itself. The messages are valid until the next call.
  std::vector<client::Message> take_link_progress();
  // Writes the records again that a late write has followed, so that compaction keeps them.
  Task<> rewrite_overwritten();

  [[nodiscard]] const State& state() const { return state_; }
  Journal& journal() { return journal_; }
  [[nodiscard]] client::Cluster& site() const { return *target_; }
  [[nodiscard]] const TopicPartition& partition() const { return partition_; }
  [[nodiscard]] const Uuid& topic_id() const { return topic_id_; }
  [[nodiscard]] Offset read_to() const { return std::max(read_up_to_, Offset{0}); }
  // Why the last write, or else the last reading, failed. Empty if neither did.
  [[nodiscard]] const std::string& failure() const {
    return write_failure_.empty() ? read_failure_ : write_failure_;
  }
  // Whether retention or DeleteRecords has removed records that counted.
  [[nodiscard]] bool has_lost_its_start() const {
    return start_ > Offset{0} && state_.source_cluster().empty();
  }

 private:
  Task<> read_new();
  Task<> check_continuity(Offset end, LeaderEpoch leader_epoch);
  Task<std::shared_ptr<client::Connection>> connect_to_leader();
  Task<> check_last_batch();
  Task<> follow_after_reconnecting();
  void apply(const records::Batch& batch);
  Task<> write(std::vector<client::Message> (Journal::*take)());
  Task<> append_unconfirmed();
  void stamp(std::vector<client::Message>& messages);

  client::Cluster* target_;
  TopicPartition partition_;
  Uuid topic_id_;
  bool is_loaded_ = false;
  State state_;
  Journal journal_{state_};
  std::function<void(Instant)> on_followed_;

  io::Mutex reading_;
  CommitOrder commit_order_;
  Offset read_up_to_;
  Offset start_;
  LeaderEpoch last_batch_epoch_;
  Timestamp last_batch_time_ = no_timestamp;
  LeaderEpoch checked_leader_epoch_;
  std::weak_ptr<client::Connection> checked_on_;  // While that lasts, the topic's leader has not restarted.
  std::string loss_;
  std::string read_failure_;

  io::Mutex writing_;
  std::vector<client::Message> unconfirmed_;
  Timestamp last_write_ = no_timestamp;
  std::string write_failure_;
};

}  // namespace twinlog::mirror
