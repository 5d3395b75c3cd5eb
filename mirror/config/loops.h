#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mirror/config/key_path.h"
#include "mirror/model/topic_policy.h"

namespace twinlog::mirror {

struct FlowPolicy {
  FlowName flow;
  TopicPolicy policy;
};

// The sites that a record passes.
using Path = std::vector<std::string>;

struct Loop {
  std::string topic;        // An example, as it is named on the first site.
  Path sites;               // The first is also the last.
  bool keeps_name = false;  // It comes back to the topic that it left.
};

struct TwoRoutes {
  std::string topic;
  Path first;
  Path second;
};

struct RouteFaults {
  std::optional<Loop> loop;
  std::optional<TwoRoutes> two_routes;
};

// Follows names made up from each flow's patterns, and returns the first that comes back to its own site, and
// the first that reaches a site twice. A flow sends nothing straight back into the topic that it came from.
// It can miss a fault, but one that it finds is real.
RouteFaults find_route_faults(const std::vector<FlowPolicy>& routes);

}  // namespace twinlog::mirror
