#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mirror/config/key_path.h"
#include "mirror/policy/topic_policy.h"

namespace twinlog::mirror {

struct FlowPolicy {
  FlowName flow;
  TopicPolicy policy;
};

struct Loop {
  std::string topic;               // An example, as it is named on the first site.
  std::vector<std::string> sites;  // The first is also the last.
};

// Follows names made up from each flow's patterns, and returns the first that comes back to its own site.
// It can miss a loop, but one that it finds is real.
std::optional<Loop> find_loop(const std::vector<FlowPolicy>& routes);

}  // namespace twinlog::mirror
