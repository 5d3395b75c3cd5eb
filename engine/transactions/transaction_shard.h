#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/io/event.h"
#include "engine/transactions/transitions.h"

namespace twinlog::engine {

class TxnMarkerSender;
class Metadata;
class Partition;

struct TransactionResult {
  protocol::ErrorCode error = protocol::ErrorCode::none;
  Producer producer;
};

// The transactions in one partition of __transaction_state, during one epoch in which this node leads it.
// It runs the rules of transitions.h. Hold it through a shared_ptr while one of its tasks runs.
//
// Requests for one id run one at a time, and the one that ends a transaction returns after its markers are
// committed. So CONCURRENT_TRANSACTIONS is seen only while a partition cannot take them.
class TransactionShard {
 public:
  using Rule = std::function<Transition(const TransitionInput&)>;

  TransactionShard(std::shared_ptr<Partition> partition, Metadata& metadata, TxnMarkerSender& marker_sender);

  // One of these replays the partition, before any other use. Both throw Error.
  void load();
  Task<> load_off_loop();
  [[nodiscard]] bool is_loaded() const { return is_loaded_; }

  [[nodiscard]] bool is_current() const;
  [[nodiscard]] const Partition& partition() const { return *partition_; }
  [[nodiscard]] const std::map<std::string, Transaction>& all() const { return transactions_; }
  [[nodiscard]] const Transaction* find(const std::string& id) const;
  // Whether what find() gives is committed, and no request is changing it.
  [[nodiscard]] bool is_idle(const std::string& id) const;

  Task<TransactionResult> run(const std::string& id, const Rule& rule);
  // Finishes, aborts or forgets the transaction, if one of those is due and no request holds its lock.
  Task<> handle_timeouts(const std::string& id);

 private:
  class IdLock;

  Task<bool> wait_until_committed();
  Task<Transition> take_step(const std::string& id, const Rule& rule);
  Task<bool> store(const std::string& id, std::optional<Transaction> next);
  Task<> finish(const std::string& id);
  [[nodiscard]] protocol::ErrorCode refusal() const;

  std::shared_ptr<Partition> partition_;
  LeaderEpoch epoch_;
  Metadata* metadata_;
  TxnMarkerSender* marker_sender_;
  std::map<std::string, Transaction> transactions_;
  Offset
      uncommitted_end_;  // Memory reflects the log this far, though nobody is waiting for it to be committed.
  bool is_loaded_ = false;
  std::set<std::string> busy_;
  io::Event unlocked_;
};

}  // namespace twinlog::engine
