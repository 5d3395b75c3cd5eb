#pragma once

// Moving links by hand. A command is a record in the state topic, which a worker obeys within a second
// if it is running and otherwise when it starts.

#include <optional>
#include <variant>
#include <vector>

#include "mirror/ops/commands/operator.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct Earliest {};
struct Latest {};
// After all that the target has got from that site, which also feeds the source.
struct AfterFlowFrom {
  std::string alias;
};
// A time means the first record that is at least as late, or else the end.
using ResetDestination = std::variant<Earliest, Latest, SourceOffset, Timestamp, AfterFlowFrom>;

struct ResetRequest {
  NameFilter topics;                      // Of source names.
  std::optional<std::int32_t> partition;  // None means all.
  ResetDestination destination;
};

struct LinkReset {
  TopicPartition source;
  std::optional<SourceOffset> from;  // The stored position, if there is one.
  Reset order;
  bool may_repeat = false;  // After another flow, whose progress does not show all that it has written.
};

// Writes nothing. Throws Error if an offset lies outside its log.
Task<std::vector<LinkReset>> plan_resets(FlowContext& flow, const ResetRequest& request);
// Also accepts the source as the cluster that it is now. The plan must have been made on this context.
Task<> store_resets(FlowContext& flow, const ResetRequest& request, const std::vector<LinkReset>& resets,
                    const Operator& who);

}  // namespace twinlog::mirror
