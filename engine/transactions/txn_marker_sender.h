#pragma once

#include <set>

#include "engine/cluster/messages.h"
#include "engine/cluster/node_client.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// Sends transaction markers to the leaders of a transaction's partitions, on this node or others. Belongs to
// one loop.
class TxnMarkerSender {
 public:
  TxnMarkerSender(Metadata& metadata, Partitions& partitions, NodeClient& brokers)
      : metadata_(&metadata), partitions_(&partitions), brokers_(&brokers) {}

  // Tries each partition once, and takes out those that need no further try. False if trying again soon is
  // of no use. A marker that is written twice changes nothing.
  Task<bool> deliver(const records::Marker& marker, std::set<TopicPartition>& names);

 private:
  Task<> send(BrokerId leader, const WriteMarkerRequest& request, std::vector<protocol::ErrorCode>& errors);

  Metadata* metadata_;
  Partitions* partitions_;
  NodeClient* brokers_;
  std::int64_t attempts_ = 0;
};

// The leader's part: returns for each target once the marker is committed there, or cannot be.
Task<std::vector<protocol::ErrorCode>> write_markers(Partitions& partitions,
                                                     const WriteMarkerRequest& request);

}  // namespace twinlog::engine
