#pragma once

// Keeping applications from writing to a topic on the site that it has left. The flow's state says which
// topics are fenced, and any process can make a site follow that.

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct FenceReport {
  std::string site;
  std::string topic;
  bool by_acls = false;
  std::vector<std::string> denied;  // Principals.
  std::string gap;                  // Why applications can still write, if they can.
};

// A fence that lets this flow write on that side.
Fence fence_for(const FlowSettings& flow, Side side);

// What fencing the topics would do.
Task<std::vector<FenceReport>> preview_fences(FlowContext& flow, Side side, std::set<std::string> topics);
// Applies and lifts fences until each of the site's brokers has those that are stored, and reports those that
// hold. Throws Error if one cannot be lifted.
Task<std::vector<FenceReport>> apply_fences(FlowContext& flow, Side side);
// The same for fences whose state is out of reach.
Task<> lift_fences(client::Cluster& site, std::set<std::string> topics);

}  // namespace twinlog::mirror
