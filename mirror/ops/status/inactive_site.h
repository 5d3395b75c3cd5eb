#pragma once

// What a flow's target has gained that is no copy.

#include "mirror/ops/status/snapshot.h"
#include "mirror/state/phase.h"

namespace twinlog::mirror {

// Offsets from `first` to before `end`.
struct OffsetRange {
  Offset first;
  Offset end;

  friend bool operator==(const OffsetRange&, const OffsetRange&) = default;
};

// Records of a site that are to be rescued.
struct RescueRanges {
  RescueName name;
  Rescue rescue;  // As stored, with what has been found since.
  std::vector<OffsetRange> ranges;
  std::function<bool(const records::BatchHeader&)> counts;  // Without one, all batches do.
  bool was_on_target = false;                  // It has lost them. They always go to a rescued topic.
  std::map<Offset, std::size_t> saved_before;  // Hashes of the records that an earlier rescue has saved.
};

// Of the source's partition, at the failover that has promoted it.
RescueName source_rescue_name(const FlowContext& flow, const TopicPartition& source);
RescueRanges rescue_ranges_in(const State& state, RescueName name, std::string source_topic);
std::string rescued_topic(const std::string& topic);

// The target's topics that were made after a failover whose patterns match them, and that have not been
// failed back.
std::set<std::string> gained_topics(const FlowContext& flow, const client::TopicLayouts& target);

// Records before `end` that applications wrote to a link's copy while the source was live.
// Read the other flows into the target first. REQUIRES: the link has progress.
std::optional<RescueRanges> strays_in_copy(const FlowContext& flow, const LinkSnapshot& link,
                                           TargetOffset end);
// Those in the target's own topics that a failback has left, where there are any that are not counted yet.
Task<std::vector<RescueRanges>> strays_in_local_topics(FlowContext& flow, const FlowSnapshot& snapshot,
                                                       TopicTest is_chosen);

}  // namespace twinlog::mirror
