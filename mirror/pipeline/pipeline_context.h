#pragma once

#include <optional>

#include "common/base/throttle.h"
#include "common/client/cluster.h"
#include "mirror/model/settings.h"
#include "mirror/pipeline/memory_budget.h"
#include "mirror/pipeline/transaction.h"
#include "mirror/state/flow_sites.h"
#include "mirror/state/lease.h"

namespace twinlog::mirror {

// All that one flow's data path uses, on its loop.
struct PipelineContext {
  PipelineContext(FlowSites& flow, const TopicPolicy& policy, std::size_t memory_budget)
      : settings(flow.settings),
        topics(policy),
        source(flow.source),
        target(flow.target),
        budget(memory_budget) {
    if (settings.exactly_once) transaction.emplace();
  }

  const FlowSettings& settings;
  const TopicPolicy& topics;
  client::Cluster& source;
  client::Cluster& target;
  Lease lease;  // Nothing is sent while it has lapsed.
  MemoryBudget budget;
  Throttle throttle;
  std::optional<Transaction> transaction;  // Under exactly-once.
  io::Event may_send;                      // The lease or the transaction may now let more through.
  io::Event needs_committer;               // The transaction is drained or abortable, or wants a partition.
};

}  // namespace twinlog::mirror
