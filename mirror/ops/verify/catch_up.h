#pragma once

// Waiting for links to copy what their sources held at one moment.

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

struct CopyGoal {
  SourceOffset end;           // After the last record that the link could have copied at that moment.
  std::string failure;        // Set if the source did not say.
  std::string unmet;          // Why the link has not got there, if it has not.
  bool is_held_back = false;  // An open transaction hides later records.
};

using CopyGoals = std::map<TopicPartition, CopyGoal>;

Task<CopyGoals> list_goals(FlowContext& flow, const FlowSnapshot& snapshot);
// Returns when each link has reached its goal or cannot, and says whether it had to wait.
Task<bool> await_goals(FlowContext& flow, const FlowSnapshot& snapshot, CopyGoals& goals, Duration limit);

}  // namespace twinlog::mirror
