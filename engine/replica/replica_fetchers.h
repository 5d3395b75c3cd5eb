#pragma once

#include "engine/cluster/messages.h"
#include "engine/cluster/node_client.h"
#include "engine/replica/partitions.h"
#include "engine/replica/replication_quota.h"

namespace twinlog::engine {

// Copies the partitions that this broker follows, with one fetch under way to each leader. Belongs to one
// loop.
class Fetchers {
 public:
  Fetchers(Metadata& metadata, Partitions& partitions, Peers& brokers, BrokerEpoch run)
      : metadata_(&metadata), partitions_(&partitions), brokers_(&brokers), run_(run) {}

  // Call it when the partitions' leaders may have changed.
  void regroup();

 private:
  struct Followed {
    std::shared_ptr<Partition> partition;
    Instant rests_until;
  };
  struct Source {
    std::vector<Followed> followed;
    std::size_t first = 0;  // Rotates, so that a full answer does not always leave out the same ones.
  };
  struct Round {
    FetchCopiesRequest request;
    std::vector<std::shared_ptr<Partition>> partitions;
  };

  Task<> keep_fetching(BrokerId leader);
  Round plan(Source& source);
  Task<> take(BrokerId leader, const Round& round, const FetchCopiesResponse& response);
  [[nodiscard]] bool is_throttled(const Partition& partition) const;

  Metadata* metadata_;
  Partitions* partitions_;
  Peers* brokers_;
  BrokerEpoch run_;
  std::map<BrokerId, Source> sources_;  // Each has a task, which removes it once it is empty.
  Throttle throttle_;
};

}  // namespace twinlog::engine
