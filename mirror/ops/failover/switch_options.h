#pragma once

#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// What to do with a group that is further on the site that it moves to.
enum class Ahead : std::uint8_t { refuse, keep, rewind };
enum class RescueMode : std::uint8_t { topic, append };

struct SwitchOptions {
  Choice choice;
  Duration quiet_for{5000};
  Duration timeout{300'000};
  bool force = false;  // The source is never contacted, and need not be in the flow's settings.
  bool fences = true;
  bool refills = false;  // The source gets all that the target has, in place of what it holds.
  Ahead ahead{};
  RescueMode rescue{};
  bool moves_groups_only = false;  // It does nothing if there are topics to move.
};

// A flow, and the one that leads from its target to its source.
struct FlowPair {
  FlowContext& out;
  FlowContext& back;
};

}  // namespace twinlog::mirror
