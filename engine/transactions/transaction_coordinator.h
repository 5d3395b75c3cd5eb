#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/io/event.h"
#include "engine/transactions/transitions.h"

namespace twinlog::engine {

class Metadata;
class Partition;
class Partitions;

// Runs the rules of transitions.h against __transaction_state, and writes the markers. Belongs to one loop.
//
// Requests for one id take turns, and the one that ends a transaction returns after its markers are
// written. So CONCURRENT_TRANSACTIONS is seen only while a disk refuses them.
class TransactionCoordinator {
 public:
  struct Answer {
    protocol::ErrorCode error = protocol::ErrorCode::none;
    Producer producer;
  };

  // Replays the state. While its partitions are offline, requests get COORDINATOR_NOT_AVAILABLE.
  TransactionCoordinator(Metadata& metadata, Partitions& partitions);

  // Finishes what a crash interrupted, aborts on timeouts and forgets idle ids, while the loop runs.
  Task<> keep_time();

  Task<Answer> initialize(const std::string& id, Producer held, Duration timeout);
  Task<Answer> add(const std::string& id, Producer producer, const std::vector<TopicPartition>& names);
  Task<Answer> end(const std::string& id, Producer producer, bool commit, bool bump);
  // Whether the producer may write to the partition, which with `add` joins its transaction. The
  // answer holds until the caller suspends. A partition that has not joined is TRANSACTION_ABORTABLE.
  Task<protocol::ErrorCode> admit(const std::string& id, Producer producer, const TopicPartition& name,
                                  bool add);

  [[nodiscard]] bool available() const { return loaded_; }
  [[nodiscard]] const std::map<std::string, Transaction>& all() const { return transactions_; }
  [[nodiscard]] const Transaction* find(const std::string& id) const;

 private:
  using Rule = std::function<Transition(const Situation&)>;
  class Turn;

  void load();
  void abort_orphans();
  Task<Answer> run(const std::string& id, const Rule& rule);
  Task<Transition> take_step(const std::string& id, const Rule& rule);
  Task<bool> store(const std::string& id, std::optional<Transaction> next);
  Task<> finish(const std::string& id);
  Task<> look_after(const std::string& id);
  [[nodiscard]] std::shared_ptr<Partition> home_of(const std::string& id) const;

  Metadata* metadata_;
  Partitions* partitions_;
  bool loaded_ = false;
  std::map<std::string, Transaction> transactions_;
  std::set<std::string> busy_;
  io::Event turn_ended_;
};

}  // namespace twinlog::engine
