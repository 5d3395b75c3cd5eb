#pragma once

#include "common/base/throttle.h"
#include "engine/cluster/messages.h"
#include "engine/metadata/metadata.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {

// Handles replica fetches for the partitions that this one leads. Belongs to one loop.
class ReplicaFetchHandler {
 public:
  // `caught_up` is notified when a follower may join the ISR.
  ReplicaFetchHandler(Metadata& metadata, Partitions& partitions, io::Event& caught_up)
      : metadata_(&metadata), partitions_(&partitions), caught_up_(&caught_up) {}

  Task<ReplicaFetchResponse> serve(const ReplicaFetchRequest& request);
  // Ends the fetches that wait, because their followers may now want other partitions.
  void note_new_metadata();

 private:
  struct Read;
  class Watch;

  Read plan(const ReplicaFetchRequest& request, const ReplicaFetchRequest::PartitionFetch& wanted,
            Instant now);
  // True if the response is worth sending before the time is up.
  bool read_all(std::vector<Read>& reads, const ReplicaFetchRequest& request, bool& held_back);

  Metadata* metadata_;
  Partitions* partitions_;
  io::Event* caught_up_;
  Throttle throttle_{Throttle::poll_interval};
  std::vector<io::Event*> waiting_;
};

}  // namespace twinlog::engine
