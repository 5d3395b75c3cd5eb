#pragma once

#include <set>
#include <string>

#include "common/client/cluster.h"

namespace twinlog::mirror {

// The site's topics that a MirrorMaker 2 which is running now has written to, from the site `alias`. None if
// its group or its status topic may not be read. `topics` is all that the site lists.
Task<std::set<std::string>> find_mm2_targets(client::Cluster& site, std::string alias,
                                             const client::TopicLayouts& topics);

}  // namespace twinlog::mirror
