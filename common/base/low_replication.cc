#include "common/base/low_replication.h"

#include <fmt/format.h>

namespace twinlog {

std::string describe(const LowReplicationTopic& topic, const Address& broker) {
  return fmt::format(
      "{0} has {1} replica(s) and could have {2}, so losing a broker can stall clients whose own topics are "
      "replicated. Run: twinlog reassign --bootstrap-server {3} --topic {0} --replication-factor {2} "
      "--execute",
      topic.name, topic.replicas, topic.possible, to_string(broker));
}

}  // namespace twinlog
