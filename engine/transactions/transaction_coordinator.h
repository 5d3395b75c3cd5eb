#pragma once

#include <vector>

#include "common/io/scope.h"
#include "engine/transactions/transaction_shard.h"

namespace twinlog::engine {

class Partitions;
class NodeClient;

// Runs a TransactionShard for each partition of __transaction_state that this node leads. Belongs to one
// loop.
class TransactionCoordinator {
 public:
  using Result = TransactionResult;

  // A shard, or why this node has none for an id.
  struct ShardLookup {
    protocol::ErrorCode error = protocol::ErrorCode::none;
    std::shared_ptr<TransactionShard> shard;
  };

  TransactionCoordinator(Metadata& metadata, Partitions& partitions, NodeClient& brokers);
  ~TransactionCoordinator();
  TransactionCoordinator(const TransactionCoordinator&) = delete;
  TransactionCoordinator& operator=(const TransactionCoordinator&) = delete;

  // Call it when this node's part in __transaction_state may have changed.
  void follow_leadership() { leadership_changed_.notify(); }
  // Finishes what a crash interrupted, aborts on timeouts and forgets idle ids, while the loop runs.
  Task<> run_timers();

  Task<Result> initialize(const std::string& id, Producer held, Duration timeout);
  Task<Result> add(const std::string& id, Producer producer, const std::vector<TopicPartition>& names);
  Task<Result> end(const std::string& id, Producer producer, bool commit, bool bump);
  // Whether the producer may write to a partition of this node, which with `add` joins its transaction. The
  // response holds until the caller suspends. A partition that has not joined is TRANSACTION_ABORTABLE.
  Task<protocol::ErrorCode> verify_write(const std::string& id, Producer producer, const TopicPartition& name,
                                         bool add);
  // The part of that on the transaction's coordinator.
  Task<protocol::ErrorCode> verify_as_coordinator(const std::string& id, Producer producer,
                                                  const TopicPartition& name, bool add);

  // These replay what has not been loaded yet, a large partition in the background.
  ShardLookup shard_for(const std::string& id);
  std::vector<ShardLookup> led_shards();

 private:
  ShardLookup find_shard(const TopicPartition& name);
  Task<> load_in_background(std::shared_ptr<TransactionShard> shard);

  Task<Result> run(const std::string& id, const TransactionShard::Rule& rule);
  Task<protocol::ErrorCode> verify_remotely(BrokerId coordinator, const std::string& id, Producer producer,
                                            const TopicPartition& name, bool add);

  Metadata* metadata_;
  Partitions* partitions_;
  NodeClient* brokers_;
  std::unique_ptr<TxnMarkerSender> marker_sender_;
  std::map<std::int32_t, std::shared_ptr<TransactionShard>> shards_;
  io::Event leadership_changed_;
  io::Scope tasks_;
};

}  // namespace twinlog::engine
