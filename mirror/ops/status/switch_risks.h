#pragma once

// The risks that a switch brings: while it is under way, and on the site that it has left.

#include "mirror/ops/status/flow_status.h"

namespace twinlog::mirror {

// From the state alone, and from the target's topics.
void add_switch_risks(const FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                      FlowStatus& status);
// Groups that were not moved, and consumers on the inactive site. `on_source` is empty without the source.
void add_stray_groups(const FlowContext& flow, const Choice& choice, const SiteGroups& on_source,
                      const SiteGroups& on_target, FlowStatus& status);
Task<> add_local_strays(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                        FlowStatus& status);
Task<> add_lost_replays(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status);
// Topics that another flow has failed over from the same source, which then gets no new records.
Task<> add_stale_topics(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status);

// The command that moves a group which was left on that side, and switches no other topic.
std::string cure_of_group_left(const FlowSettings& flow, Side side, const std::string& group,
                               const std::set<std::string>& topics);

}  // namespace twinlog::mirror
