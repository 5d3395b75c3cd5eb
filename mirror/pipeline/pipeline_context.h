#pragma once

#include <optional>

#include "common/client/cluster.h"
#include "mirror/model/settings.h"
#include "mirror/pipeline/memory_budget.h"
#include "mirror/pipeline/throttle.h"
#include "mirror/pipeline/transaction.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// What the pipeline of one flow share, on its loop.
struct PipelineContext {
  PipelineContext(FlowContext& flow_context, std::size_t memory_budget)
      : flow(&flow_context), budget(memory_budget) {
    if (flow->settings.exactly_once) transaction.emplace();
  }

  FlowContext* flow;  // Nothing is sent while its lease has lapsed.
  MemoryBudget budget;
  Throttle throttle;
  std::optional<Transaction> transaction;  // Under exactly-once.
  io::Event may_send;                      // The lease or the transaction may now let more through.
  io::Event needs_committer;               // The transaction is drained or abortable, or wants a partition.
};

}  // namespace twinlog::mirror
