#pragma once

#include <vector>

#include "common/client/cluster.h"
#include "mirror/ops/check/required_acls.h"

namespace twinlog::mirror {

// The needs that the site would refuse this client, cut down to the operations that it lacks.
// Asks only questions that change nothing. What a broker does not tell is taken to be allowed.
Task<std::vector<Need>> find_lacking(client::Cluster& site, std::vector<Need> needs);

}  // namespace twinlog::mirror
