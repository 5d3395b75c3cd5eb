#pragma once

#include <array>
#include <functional>

#include "mirror/link/links.h"
#include "mirror/worker/claim_rules.h"

namespace twinlog::mirror {

// Claims and releases slots, which are groups of partitions, in the state topic, and fences the workers that
// held them before. It renews the flow's lease while its claims hold.
class WorkerFencing {
 public:
  struct Hooks {
    StoreProgress store;
    std::function<Task<>()> before_release;  // Called once the progress is stored. Must not throw.
    std::function<void()> on_become_leader;
    std::function<void()> on_new_commands;
  };

  WorkerFencing(FlowContext& flow, PipelineContext& context, Links& links, WorkerIdentity self, Hooks hooks);

  // Makes the moves that the group's view calls for.
  Task<> follow_group(const std::optional<GroupView>& view);
  Task<> release_all();
  // The same, and nothing is claimed afterwards.
  Task<> retire();

  [[nodiscard]] Slots held() const;
  [[nodiscard]] const WorkerIdentity& self() const { return self_; }
  // The links have been told of all commands before this.
  [[nodiscard]] Offset commands_applied() const { return commands_applied_; }
  // Until then, a worker whose slots this one has taken may not know of that, and still write.
  [[nodiscard]] Instant earlier_leases_end() const { return earlier_leases_end_; }
  // Empty unless the flow copies in transactions.
  [[nodiscard]] std::string transactional_id() const;

 private:
  struct Plan {
    Slots take;
    Slots keep;
    Slots release;
  };

  // It ends well before the group would give the slots away.
  [[nodiscard]] Duration lease_time() const { return self_.session_timeout * 2 / 3; }
  void state_followed(Instant as_of);
  void look_at_claims(bool at_start);
  [[nodiscard]] Plan plan(const std::optional<GroupView>& view) const;
  Task<> take(Slots slots);
  Task<> fence_workers_before(const Slots& slots);
  Task<> release(Slots slots);
  void work_on(const Slots& slots);
  void report_share() const;
  [[nodiscard]] bool is_ours(const Claim& claim) const {
    return claim.claimant == self_.incarnation && !claim.is_free();
  }

  PipelineContext* context_;
  FlowContext* flow_;
  Links* links_;
  WorkerIdentity self_;
  Hooks hooks_;
  std::array<ObservedClaim, slot_count> observed_;
  Offset commands_applied_{0};
  Instant earlier_leases_end_;
  bool retired_ = false;
};

}  // namespace twinlog::mirror
