#pragma once

#include "common/client/cluster.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

// The state topic was deleted or cut short after it was loaded. Nothing in memory can be trusted.
class StateLost : public Error {
 public:
  using Error::Error;
};

// Keeps a State in step with its topic on the target. Needs no worker, so commands use it too.
class StateStore {
 public:
  StateStore(client::Cluster& target, std::string_view source_alias)
      : target_(&target), partition_{state_topic(source_alias), 0} {}

  // Reads the whole topic. Returns false if there is no such topic.
  Task<bool> load();
  // Reads what was added since. Returns whether an operator's order was among it. Throws StateLost.
  Task<bool> follow();
  // Returns once every change made before the call is on the target. After a failure, call it again.
  Task<> store();

  State& state() { return state_; }
  [[nodiscard]] const TopicPartition& partition() const { return partition_; }
  [[nodiscard]] const Uuid& topic_id() const { return topic_id_; }

 private:
  Task<> write_changes();

  client::Cluster* target_;
  TopicPartition partition_;
  Uuid topic_id_;
  State state_;
  Offset read_up_to_;
  std::vector<client::Message> unconfirmed_;
  bool writing_ = false;
  io::Event written_;
};

}  // namespace twinlog::mirror
