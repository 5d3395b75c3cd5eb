#pragma once

// Moving links by hand. A command is a record in the state topic, which a worker obeys within a second
// if it is running and otherwise when it starts.

#include <optional>
#include <variant>
#include <vector>

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct Earliest {};
struct Latest {};
// A time means the first record that is at least as late, or else the end.
using ResetDestination = std::variant<Earliest, Latest, SourceOffset, Timestamp>;

struct ResetRequest {
  NameFilter topics;                      // Of source names.
  std::optional<std::int32_t> partition;  // None means all.
  ResetDestination destination;
};

struct LinkReset {
  TopicPartition source;
  std::optional<SourceOffset> from;  // The stored position, if there is one.
  Reset order;
};

// Writes nothing. Throws Error if an offset lies outside its log.
Task<std::vector<LinkReset>> plan_resets(FlowContext& flow, const ResetRequest& request);
// Also accepts the source as the cluster that it is now.
Task<> store_resets(FlowContext& flow, const std::vector<LinkReset>& resets);

}  // namespace twinlog::mirror
