#pragma once

// A transactional producer's requests to its coordinator, in the protocol that every broker since Kafka 0.11
// speaks: partitions are added explicitly, and the epoch stays from one transaction to the next.
// Each call waits while an earlier transaction is still ending, and throws ErrorKind::kafka for any other
// error.

#include <map>
#include <set>
#include <string>

#include "common/client/cluster.h"

namespace twinlog::client {

struct TransactionalProducer {
  std::string name;  // The transactional id.
  ProducerId id;
  ProducerEpoch epoch;
};

// For an idempotent producer, at epoch 0. Unknown if the site gives out no ids.
Task<ProducerId> init_producer_id(Cluster& cluster);

// Fences every earlier holder of the name. Returns once their last transaction has its markers.
Task<TransactionalProducer> init_transactions(Cluster& cluster, std::string name, Duration timeout);

// Adds all of the partitions, or else none and returns those at fault.
Task<std::map<TopicPartition, protocol::ErrorCode>> add_to_transaction(Cluster& cluster,
                                                                       TransactionalProducer producer,
                                                                       std::set<TopicPartition> partitions);

// When this returns the outcome is fixed, but its markers may not yet be written.
Task<> commit_transaction(Cluster& cluster, TransactionalProducer producer);

}  // namespace twinlog::client
