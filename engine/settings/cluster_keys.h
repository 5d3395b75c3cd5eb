#pragma once

#include "engine/settings/settings.h"

namespace twinlog::engine {

// Reads the roles, and the voters or the ZooKeeper. Adds every mistake to `errors`.
ClusterSettings read_cluster_settings(const Properties& properties, BrokerId node,
                                      std::vector<Problem>& errors);

}  // namespace twinlog::engine
