#pragma once

#include "common/base/throttle.h"
#include "common/io/scope.h"
#include "engine/cluster/messages.h"
#include "engine/cluster/node_client.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// Fetches the partitions that this broker follows, with one fetch under way to each leader. Belongs to one
// loop.
class ReplicaFetchers {
 public:
  ReplicaFetchers(Metadata& metadata, Partitions& partitions, NodeClient& brokers, BrokerEpoch broker_epoch)
      : metadata_(&metadata), partitions_(&partitions), brokers_(&brokers), broker_epoch_(broker_epoch) {}

  // Call it when the partitions' leaders may have changed.
  void regroup();

 private:
  struct Followed {
    std::shared_ptr<Partition> partition;
    Instant delayed_until;
  };
  struct Source {
    std::vector<Followed> followed;
    std::size_t first = 0;  // Rotates, so that a full response does not always leave out the same ones.
  };
  struct Round {
    ReplicaFetchRequest request;
    std::vector<std::shared_ptr<Partition>> partitions;
  };

  Task<> run_fetcher(BrokerId leader);
  Round plan(Source& source);
  Task<> take(BrokerId leader, const Round& round, const ReplicaFetchResponse& response);
  [[nodiscard]] bool is_throttled(const Partition& partition) const;

  Metadata* metadata_;
  Partitions* partitions_;
  NodeClient* brokers_;
  BrokerEpoch broker_epoch_;
  std::map<BrokerId, Source> sources_;  // Each has a task, which removes it once it is empty.
  // With no credit, every fetch would be followed by a pause, and steady writes keep a follower out of the
  // ISR.
  Throttle throttle_{Throttle::poll_interval};
  io::Scope tasks_;
};

}  // namespace twinlog::engine
