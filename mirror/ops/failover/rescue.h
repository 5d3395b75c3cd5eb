#pragma once

// Saving the records that a site took, and that never reached the other.

#include "mirror/ops/failover/append_once.h"
#include "mirror/ops/failover/switch.h"
#include "mirror/ops/failover/switch_options.h"
#include "mirror/ops/status/inactive_site.h"

namespace twinlog::mirror {

// A rescue and its records are known by the time of their failover. Its further rescues add one of these.
inline constexpr Duration second_rescue_shift{1};
inline constexpr Duration targets_rescue_shift{2};

// What a reverse link, which was reversed from `source`, has left on its target. `log_start` is that
// partition's.
RescueRanges rescue_ranges_on_source(const FlowContext& out, const TopicPartition& source,
                                     const LinkProgress& back, Offset log_start);
// A rescue goes on only towards higher offsets. So if the flow's target has lost records since the reversal,
// this takes those from `found` that it may have passed, and returns them as a rescue of their own.
std::optional<RescueRanges> split_off_lost_by_target(const State& state, const LinkProgress& back,
                                                     RescueRanges& found);
// Whether it is one of the two rescues that a failover at that time can have.
bool is_of_failover(const RescueName& name, Timestamp failover);
Task<std::set<std::string>> compacted_among(client::Cluster& site, std::set<std::string> topics);

// The records as the flow would have copied them, with headers that name their site, topic and partition.
// Throws Error if an open transaction hides a part.
RecordSource records_of(FlowContext& out, const RescueRanges& to_rescue);
// A site that comes back still has the transactions that were open when it went, until they time out.
// Returns once none hides a part of its ranges, or at the deadline.
Task<> await_transactions(FlowContext& out, const std::vector<RescueRanges>& found, Side side,
                          Instant deadline);
// Counts the records that are new, and drops the entries that have neither records nor losses.
Task<> count_records_to_rescue(FlowContext& out, std::vector<RescueRanges>& found);
// Writes the records that are counted, and not saved yet, to the rescued topics on the target.
// Under RescueMode::append it saves only the target's, which are in the copy already.
Task<> save_to_rescued_topics(Switch& steps, FlowPair flows, std::vector<RescueRanges>& found,
                              RescueMode mode);

Messages note_rescues(const std::vector<RescueRanges>& found);
std::vector<NamedRescue> named_rescues(const std::vector<RescueRanges>& found);

}  // namespace twinlog::mirror
