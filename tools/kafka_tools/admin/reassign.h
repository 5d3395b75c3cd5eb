#pragma once

// `twinlog reassign`. Only executing and cancelling are not safe to repeat.

#include "common/client/cluster.h"
#include "common/report/report.h"
#include "tools/kafka_tools/admin/replica_plan.h"

namespace twinlog::mirror::admin {

// A plan, or else the topics for which to make one.
struct Reassignment {
  ReplicaPlan plan;
  std::set<std::string> topics;
  Replicas brokers;  // Empty means all that run.
  std::optional<std::size_t> factor;
  bool ignores_racks = false;
  std::optional<std::int64_t> throttle;  // Bytes a second.
  bool is_additional = false;            // Other reassignments may be under way.
  bool keeps_factor = false;
  bool keeps_throttles = false;
};

Task<report::Report> generate_reassignment(client::Cluster& cluster, const Reassignment& wanted);
Task<report::Report> execute_reassignment(client::Cluster& cluster, const Reassignment& wanted);
// These two remove the throttles of what they were asked about, once nothing moves.
Task<report::Report> verify_reassignment(client::Cluster& cluster, const Reassignment& wanted);
Task<report::Report> cancel_reassignment(client::Cluster& cluster, const Reassignment& wanted);
Task<report::Report> list_reassignments(client::Cluster& cluster);

}  // namespace twinlog::mirror::admin
