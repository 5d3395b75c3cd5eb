#pragma once

// Saving the records that a source took, and that never reached the target.

#include "common/report/report.h"
#include "mirror/ops/failover/turning.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

enum class RescueMode : std::uint8_t { topic, append };

struct Rescue {
  TopicPartition source;
  std::vector<SourceRange> ranges;
  Timestamp failover;
  // The rest is filled in.
  std::int64_t records = 0;
  SourceOffset first;
  SourceOffset last;
  std::string saved_to;
};

std::string rescued_topic(const std::string& source_topic);

// Reads the ranges. Throws Error if an open transaction hides a part.
Task<> count_rescue(FlowContext& out, Rescue& rescue, RescueMode mode);
// Writes the records to the target, after those that an earlier run has saved. `home` is kept from copying
// them back. REQUIRES: they have been counted.
Task<> save_rescue(FlowContext& out, FlowContext& home, const Rescue& rescue);

// Leaves out those without records.
report::Table table_of(const std::vector<Rescue>& rescues);

}  // namespace twinlog::mirror
