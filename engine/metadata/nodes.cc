#include "engine/metadata/nodes.h"

#include <fmt/format.h>

namespace twinlog::engine {

std::string describe_conflict(std::string_view owner, const ClusterIdentity& own,
                              const ClusterIdentity& other) {
  if (own.id != other.id) {
    return fmt::format(
        "{} belongs to cluster {}, not {}: correct cluster.id (CLUSTER_ID), log.dirs or the controllers' "
        "addresses",
        owner, own.id, other.id);
  }
  return fmt::format(
      "{} belongs to another cluster that also had the id {}: bring back that one's controllers, or set "
      "log.dirs to an empty directory",
      owner, own.id);
}

}  // namespace twinlog::engine
