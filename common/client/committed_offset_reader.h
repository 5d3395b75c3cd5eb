#pragma once

#include <map>
#include <memory>

#include "common/client/groups.h"

namespace twinlog::client {

// Reads groups' committed offsets as fetch_committed_offsets() does. Calls that are made at the same time
// share one request to each coordinator, if that is Kafka 3.0 or later.
class CommittedOffsetReader {
 public:
  explicit CommittedOffsetReader(Cluster& cluster) : cluster_(&cluster) {}

  Task<CommittedOffsets> fetch(std::string group);

 private:
  struct Round;

  Task<> ask(BrokerId coordinator, Round& round);

  Cluster* cluster_;
  std::map<BrokerId, std::shared_ptr<Round>> gathering_;
};

}  // namespace twinlog::client
