#pragma once

#include "engine/cluster/messages.h"
#include "engine/cluster/node_client.h"
#include "engine/metadata/metadata.h"
#include "engine/replica/partitions.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {

// Aborts the transactions that are open in a partition which this broker leads, and that no coordinator
// knows. A power loss can take a transaction's state and leave its records, which would hold back
// read_committed consumers for ever. Belongs to one loop, and must outlive its tasks.
class HangingTransactions {
 public:
  HangingTransactions(Metadata& metadata, Partitions& partitions, NodeClient& brokers,
                      TransactionCoordinator& coordinator)
      : metadata_(&metadata), partitions_(&partitions), brokers_(&brokers), coordinator_(&coordinator) {}

  // Aborts nothing unless every coordinator responds.
  Task<> check();
  // Repeats check() for as long as the loop runs.
  Task<> run();
  // The coordinator's part.
  FindTransactionsResponse find(const FindTransactionsRequest& request);

 private:
  using Known = std::set<std::pair<ProducerId, TopicPartition>>;

  // Throws Error if any coordinator cannot tell.
  Task<Known> ask_coordinators(const FindTransactionsRequest& request);

  Metadata* metadata_;
  Partitions* partitions_;
  NodeClient* brokers_;
  TransactionCoordinator* coordinator_;
};

}  // namespace twinlog::engine
