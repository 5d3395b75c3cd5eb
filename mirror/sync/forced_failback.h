#pragma once

// `failback --force` cannot reach the flow's state. It promotes the reverse flow, whose state is on the
// source, and the flow's own state calls the target live until a second failback has resumed the flow.

#include "mirror/model/risk.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// When the last one was made, or no_timestamp if the reverse flow's state has none.
Timestamp forced_failback_time(const State& back);
// The same, unless a forced failover of the whole flow has followed it.
Timestamp last_failback_time(const State& out, const State& back);
// Whether one that was made at that time has ended the promotion.
bool is_ended_by_failback(const Promotion& promotion, Timestamp forced);
bool has_promotion_before(const State& state, Timestamp time);

// Read the other flows into the source first.
bool is_failed_back_by_force(const FlowContext& flow, const std::string& source_topic);
// For a flow that is yet to be resumed, and for its reverse flow. It reads the source if anything is
// promoted.
Task<std::optional<Risk>> find_forced_failback(FlowContext& flow);
// Throws Error for such a flow.
Task<> refuse_after_forced_failback(FlowContext& flow);

}  // namespace twinlog::mirror
