#pragma once

#include <functional>
#include <vector>

#include "mirror/link/link_start.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Returns once the ledgers, as they were at the call, are stored and have been read back.
using StoreLedgers = std::function<Task<>()>;

// "A->B orders-3", as the log names a link.
std::string link_name(const FlowSettings& flow, const TopicPartition& source);

void report_no_idempotence(const FlowSettings& flow, std::string_view cause);

// Makes links ready for a lane: surveys both sites, places each link, recovers what landed, chooses its
// producer id and epoch, and stores that progress. The links share requests, and each fails alone.
// REQUIRES: none of them is in a lane, or in another call.
Task<> prepare_starts(FlowContext& flow, std::vector<LinkStart>& starts, const StoreLedgers& store);

}  // namespace twinlog::mirror
