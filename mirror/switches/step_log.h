#pragma once

#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// One process's steps in a flow's state topic. A command and a worker end a switch in the same way.
class StepLog {
 public:
  // `store` is that of the flow's state, and may be another than the flow's own.
  StepLog(FlowContext& flow, StateStore& store) : flow_(&flow), store_(&store) {}

  [[nodiscard]] const Step& last() const { return store_->state().switches().step(); }
  [[nodiscard]] bool holds() const { return last().holder == self_; }
  [[nodiscard]] Incarnation self() const { return self_; }

  // Stores `next`, which is a changed copy of last(), after that. Returns false if another step came first.
  Task<bool> append(Step next, Messages pieces = {});
  // The same, with what carries the step out and what undoes the switch. `reverse_read_to` is how far the
  // reverse flow's state had been read.
  Task<bool> append(Step next, const StepRecords& records, const StepRecords& undo, Offset reverse_read_to);
  // Writes the last step's records.
  Task<> carry_out();
  // Takes the open switch over and ends it: one that is committed is finished, and any other is undone for
  // the reason given. Returns false if another step came first.
  Task<bool> end_switch(std::string failure);

 private:
  Task<> write_pieces(const Step& step, std::int32_t first, std::int32_t count, WriteVersion version);
  Task<> write(Messages messages);

  FlowContext* flow_;
  StateStore* store_;
  Incarnation self_ = random_incarnation();
};

// What the history says of a switch whose command has died, and that `ender` has ended.
std::string describe_abandoned(const Event& event, std::string_view ender);

// Writes the records that wait for the reverse flow's state to the source. Any number of processes may.
Task<> deliver_reverse_records(FlowContext& flow);

}  // namespace twinlog::mirror
