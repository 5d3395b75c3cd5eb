#pragma once

// `twinlog pause`, `resume` and `skip`. None of them contacts the source.

#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// The command also covers topics that match later.
Task<report::Report> set_paused(FlowContext& flow, const Choice& choice, bool pauses, const Operator& who);

struct SkipRequest {
  std::optional<std::int32_t> partition;
  SourceOffset offset;  // If known, no other record is skipped.
};

// Skips the record at which one link is stalled. Throws Error unless exactly one fits.
Task<report::Report> skip_record(FlowContext& flow, const Choice& choice, SkipRequest request,
                                 const Operator& who);

// A report that begins with the flow's sites, and with `applied`.
report::Report report_about(const FlowSettings& flow);
void mark_applied(report::Report& output, std::string summary);

}  // namespace twinlog::mirror
