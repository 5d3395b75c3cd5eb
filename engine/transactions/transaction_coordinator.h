#pragma once

#include <vector>

#include "engine/transactions/transaction_shard.h"

namespace twinlog::engine {

class Partitions;
class Peers;

// Runs a TransactionShard for each partition of __transaction_state that this node leads. Belongs to one
// loop.
class TransactionCoordinator {
 public:
  using Answer = TransactionAnswer;

  // A shard, or why this node has none for an id.
  struct Home {
    protocol::ErrorCode error = protocol::ErrorCode::none;
    std::shared_ptr<TransactionShard> shard;
  };

  TransactionCoordinator(Metadata& metadata, Partitions& partitions, Peers& brokers);
  ~TransactionCoordinator();
  TransactionCoordinator(const TransactionCoordinator&) = delete;
  TransactionCoordinator& operator=(const TransactionCoordinator&) = delete;

  // Call it when this node's part in __transaction_state may have changed.
  void follow_leadership() { leadership_changed_.notify(); }
  // Finishes what a crash interrupted, aborts on timeouts and forgets idle ids, while the loop runs.
  Task<> keep_time();

  Task<Answer> initialize(const std::string& id, Producer held, Duration timeout);
  Task<Answer> add(const std::string& id, Producer producer, const std::vector<TopicPartition>& names);
  Task<Answer> end(const std::string& id, Producer producer, bool commit, bool bump);
  // Whether the producer may write to a partition of this node, which with `add` joins its transaction. The
  // answer holds until the caller suspends. A partition that has not joined is TRANSACTION_ABORTABLE.
  Task<protocol::ErrorCode> admit(const std::string& id, Producer producer, const TopicPartition& name,
                                  bool add);
  // The part of that on the transaction's coordinator.
  Task<protocol::ErrorCode> admit_here(const std::string& id, Producer producer, const TopicPartition& name,
                                       bool add);

  // These replay what has not been loaded yet.
  Home home_of(const std::string& id);
  std::vector<Home> homes();

 private:
  Home find_home(const TopicPartition& name);
  void abort_orphans(const std::vector<Home>& all);
  Task<Answer> run(const std::string& id, const TransactionShard::Rule& rule);
  Task<protocol::ErrorCode> ask(BrokerId coordinator, const std::string& id, Producer producer,
                                const TopicPartition& name, bool add);

  Metadata* metadata_;
  Partitions* partitions_;
  Peers* brokers_;
  std::unique_ptr<MarkerPost> post_;
  std::map<std::int32_t, std::shared_ptr<TransactionShard>> shards_;
  io::Event leadership_changed_;
};

}  // namespace twinlog::engine
