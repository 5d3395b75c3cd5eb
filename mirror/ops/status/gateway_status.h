#pragma once

// How a flow's gateways stand. No I/O.

#include "mirror/model/risk.h"
#include "mirror/ops/status/snapshot.h"

namespace twinlog::mirror {

// By the file, or because one has not been stopped.
bool has_gateway(const FlowContext& flow);

struct PlacedCopies {
  std::vector<Run> runs;
  std::int64_t unplaced = 0;  // Offsets on the target whose originals' offsets are unknown.
};

// Between two of MirrorMaker 2's offset syncs, its copies are taken to lie one to one if both sites have as
// many offsets there.
PlacedCopies placed_copies(const LinkProgress& progress, TargetOffset target_start);

std::vector<Risk> find_unplaced_copies(const FlowContext& flow, const FlowSnapshot& snapshot);
std::vector<Risk> find_gateway_risks(const FlowContext& flow, const FlowSnapshot& snapshot, Timestamp now);
// "serving", "holding", "silent" or "failing".
std::string_view state_of(const GatewayReport& report, Timestamp now);

}  // namespace twinlog::mirror
