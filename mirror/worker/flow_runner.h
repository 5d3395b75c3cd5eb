#pragma once

#include <memory>

#include "mirror/model/settings.h"

namespace twinlog::mirror {

class StatusRegistry;

// Runs one flow on a loop of its own, one session after another, until it is destroyed.
class FlowRunner {
 public:
  FlowRunner(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses);
  // Stops the flow and waits for it.
  ~FlowRunner();
  FlowRunner(const FlowRunner&) = delete;
  FlowRunner& operator=(const FlowRunner&) = delete;

  // Applies the settings while links run, or returns false if they need a new start.
  bool try_update(const FlowSettings& settings);
  // Begins to stop, so that several flows can do so at once.
  void request_stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::mirror
