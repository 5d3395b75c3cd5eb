#pragma once

#include "mirror/switches/step_log.h"

namespace twinlog::mirror {

// Tells when a switch's command has stopped renewing its step. It takes only a clock that runs at the same
// rate.
class StepWatch {
 public:
  [[nodiscard]] bool has_expired(const Step& step, Duration timeout, Instant now) {
    if (std::exchange(number_, step.number) != step.number) since_ = now;
    return step.is_open() && now - since_ > timeout;
  }

 private:
  StepNumber number_;
  Instant since_;
};

// A worker's Jobs for switches. All but the first are the leader's.
class SwitchWatch {
 public:
  // It logs the events that are stored from now on.
  explicit SwitchWatch(FlowContext& flow)
      : flow_(&flow), steps_(flow, flow.store), logged_to_(flow.store.read_to()) {}

  Task<bool> log_events();
  // Finishes or undoes a switch whose command has died. It also keeps the history within its limit.
  Task<bool> end_abandoned_switch();
  Task<bool> keep_fences(Side side);

 private:
  FlowContext* flow_;
  StepLog steps_;
  StepWatch watch_;
  Offset logged_to_;
};

}  // namespace twinlog::mirror
