#pragma once

#include "common/io/mutex.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/failover/switch_result.h"
#include "mirror/switches/step_log.h"

namespace twinlog::mirror {

// One command's switch. A flow has one at a time. The command renews its step while it works; if that stops
// for the session timeout, a worker or the next command finishes the switch if it was committed, and else
// undoes it.
class Switch {
 public:
  // With Contact::target_only the source is left to the workers. `back` is the reverse flow, if it is needed.
  Switch(FlowContext& flow, const Operator& who, Contact contact, FlowContext* back = nullptr);

  // Call before planning. Ends a switch whose command has died. Throws Error while another is under way,
  // unless this one is forced, and while a worker runs that would not obey it.
  Task<> prepare(bool is_forced = false);
  // Runs `steps`, which ends with commit(), and then has the sites follow. Throws Error if another switch has
  // been completed since prepare(). A failure before the commit undoes all.
  Task<> run(const NameFilter& topics, SwitchResult& result, std::function<Task<>()> steps);
  // Has the sites follow what is stored: their fences, and the reverse flow's state.
  Task<> update_sites(SwitchResult& result);

  // Stores a step and carries it out. `undo` is written if the switch is not committed in the end.
  Task<> advance(StepRecords records, StepRecords undo = {});
  Task<> commit(StepRecords records, std::string detail, EraNumber era = {});
  // Gateways let their clients go when run() ends, or some time after the switch has.
  Task<> hold_gateways(GatewayHold hold);
  [[nodiscard]] EraNumber next_era() const { return EraNumber{log_.last().era.value + 1}; }
  // Throws Error if another process has taken the switch over.
  void require_not_taken_over() const;

 private:
  Task<> await_turn();
  Task<> begin(Event event);
  Task<> store_step(const StepRecords& records, const StepRecords& undo,
                    const std::function<void(Step&)>& change);
  Task<> update_reverse_state();
  Task<> release_gateways();
  Task<> renew();
  Task<> take_steps(std::function<Task<>()> steps);
  Task<> end(std::string failure);

  FlowContext* flow_;
  FlowContext* back_;
  const Operator* who_;
  Contact contact_;
  bool is_forced_ = false;
  // Renewals read the topic at any time, and must not change the state that the steps look at.
  StateStore store_;
  StepLog log_{*flow_, store_};
  std::int64_t completed_ = 0;
  StepRecords undo_;
  io::Mutex writing_;
  bool is_committed_ = false;
};

}  // namespace twinlog::mirror
