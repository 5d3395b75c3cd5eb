#pragma once

#include <memory>

#include "common/io/scope.h"
#include "mirror/worker/copying.h"
#include "mirror/worker/membership.h"

namespace twinlog::mirror {

// One flow from joining its group until it stops or its memory cannot be trusted; it then stops the
// loop that it runs on.
class FlowSession {
 public:
  // `name_suffix` is added to the worker's name, and is changed if another worker turns out to have that.
  FlowSession(FlowSettings settings, std::size_t memory_budget, StatusRegistry& statuses,
              std::string& name_suffix);

  void start();
  // Takes on what applies_in_place() allows.
  void update(const FlowSettings& settings);
  // Waits for writes in flight, stores progress and hands over, within a timeout.
  void request_stop() { tasks_.spawn(stop()); }

 private:
  Task<bool> keep_membership();
  [[nodiscard]] Slots held() const;

  Task<> start_copying();
  Task<> stop();
  Task<bool> load_state();
  Task<bool> follow_state();
  Task<bool> follow_group();
  void post_running();

  // For a flow that only emits heartbeats.
  Task<bool> run_if_chosen(Job job);

  FlowContext flow_;
  std::size_t memory_budget_;
  StatusRegistry* statuses_;
  std::string* name_suffix_;
  Instant began_ = steady_now();
  Jobs jobs_;
  Membership membership_;
  InternalTopic state_topic_;
  std::optional<Heartbeats> lone_heartbeats_;
  bool has_group_ = true;
  bool stopping_ = false;
  std::unique_ptr<Copying> copying_;
  io::Scope tasks_;
};

// Whether only filters, intervals and the like differ, so that links need not stop.
bool applies_in_place(const FlowSettings& running, const FlowSettings& wanted);

}  // namespace twinlog::mirror
