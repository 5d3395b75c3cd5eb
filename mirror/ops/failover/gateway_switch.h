#pragma once

#include "mirror/ops/failover/handover.h"
#include "mirror/ops/failover/switch.h"

namespace twinlog::mirror {

// Throws Error if the flow has a gateway. `command` is as the operator typed it.
void refuse_with_gateway(const FlowContext& flow, std::string_view command, std::string_view cure);

// The gateways' part in a failover or a failback. For a flow without any, it does nothing.
class GatewaySwitch {
 public:
  GatewaySwitch(Switch& steps, const Handover& handover) : steps_(&steps), handover_(&handover) {}

  // Throws Error for a switch that the gateways' clients could not follow.
  void check();
  [[nodiscard]] bool is_needed() const { return is_needed_; }
  // Warns of the members that do not use a gateway, and of copies that clients could not read.
  Task<> preview(const FlowSnapshot& snapshot, SwitchResult& result);

  // Holds no client yet. Waits for silent gateways, and for members that are only timing out. Throws Error if
  // clients could not follow.
  Task<> announce(Instant deadline);
  // Returns when no request of any client is under way, and their members have left their groups.
  Task<> hold_clients();
  // Returns when no group's offsets wait for the end of a transaction.
  Task<> await_stable_offsets();

  // To be stored before the switch's other records. Gateways go on holding their clients until the sites'
  // fences and ACLs are changed.
  [[nodiscard]] StepRecords records(const FlowSnapshot& drained, EraNumber flow_era,
                                    SwitchResult& result) const;
  // A sentence for the summary.
  [[nodiscard]] std::string next_step() const;

 private:
  Task<> await_gateways(HoldStage stage);
  [[nodiscard]] std::set<std::string> unconfirmed(HoldStage stage) const;
  Task<> require_fences();
  Task<std::vector<std::string>> find_other_members();

  Switch* steps_;
  const Handover* handover_;
  bool is_needed_ = false;
  Incarnation id_ = random_incarnation();
  std::set<std::string> silent_;
  std::set<std::string> live_groups_;
};

}  // namespace twinlog::mirror
