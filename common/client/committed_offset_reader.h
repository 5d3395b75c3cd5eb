#pragma once

#include <map>
#include <memory>

#include "common/client/groups.h"

namespace twinlog::client {

// Reads groups' positions as fetch_positions() does. Calls that are made at the same time share one request
// to each coordinator, if that is Kafka 3.0 or later.
class PositionReader {
 public:
  explicit PositionReader(Cluster& cluster) : cluster_(&cluster) {}

  Task<GroupPositions> fetch(std::string group);

 private:
  struct Round;

  Task<> ask(BrokerId coordinator, Round& round);

  Cluster* cluster_;
  std::map<BrokerId, std::shared_ptr<Round>> gathering_;
};

}  // namespace twinlog::client
