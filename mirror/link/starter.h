#pragma once

#include <functional>
#include <vector>

#include "mirror/link/link_start.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// Returns once the progress, as it was at the call, is stored and has been read back.
using StoreProgress = std::function<Task<>()>;

// "A->B orders-3", as the log names a link.
std::string link_name(const FlowSettings& flow, const TopicPartition& source);

// Makes links ready for the pipeline: lists both sites' offsets, places each link, recovers what landed,
// chooses its producer id and epoch, and stores that progress. The links share requests, and each fails
// alone. None of them may be in the pipeline, or in another call.
Task<> prepare_starts(FlowContext& flow, std::vector<LinkStart>& starts, const StoreProgress& store);

}  // namespace twinlog::mirror
