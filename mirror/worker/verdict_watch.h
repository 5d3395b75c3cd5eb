#pragma once

#include <memory>

#include "mirror/state/flow_context.h"
#include "mirror/state/lease.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::mirror {

// Reads a flow's status as `twinlog status` does, and posts the verdict for the metrics.
class VerdictWatch {
 public:
  VerdictWatch(const FlowSettings& flow, const Lease& lease, StatusRegistry& statuses)
      : flow_(&flow), lease_(&lease), statuses_(&statuses) {}

  // A Job that may run often. It does its work for the leader worker, and in at most a twentieth of the
  // time.
  Task<bool> look();
  // Call after the flow's settings have changed.
  void start_over() { is_outdated_ = true; }

 private:
  void publish(std::optional<Readiness> readiness);

  const FlowSettings* flow_;
  const Lease* lease_;
  StatusRegistry* statuses_;
  // A separate context, so that the state does not change during a poll, and the poll holds up no link.
  std::unique_ptr<FlowContext> reader_;
  bool is_outdated_ = false;
  Instant due_;
};

}  // namespace twinlog::mirror
