#pragma once

#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Reads every partition through the gateways, and keeps its positions through all switches.
class GatewayReader {
 public:
  // With a group it is the running reader, and commits.
  GatewayReader(World& world, std::string group);

  // Up to the present ends. Returns false after a failure.
  Task<bool> poll();

 private:
  Task<> read(client::Cluster& cluster, TopicPartition partition);

  World* world_;
  std::string group_;
  std::map<TopicPartition, Offset> positions_;
};

}  // namespace twinlog::simulation
