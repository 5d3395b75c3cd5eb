#include "mirror/worker/worker_fencing.h"

#include "common/base/log.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

constexpr Duration drain_limit{5000};

}  // namespace

WorkerFencing::WorkerFencing(FlowContext& flow, PipelineContext& context, Links& links, WorkerIdentity self,
                             Hooks hooks)
    : context_(&context), flow_(&flow), links_(&links), self_(std::move(self)), hooks_(std::move(hooks)) {
  look_at_claims(true);
  flow_->store.on_followed([this](Instant as_of) { state_followed(as_of); });
}

Slots WorkerFencing::held() const {
  Slots slots;
  for (const auto& [slot, generation] : flow_->journal().slots()) slots.insert(slot);
  return slots;
}

std::string WorkerFencing::transactional_id() const {
  return flow_->settings.exactly_once ? flow_->settings.transactional_prefix() + self_.name : "";
}

void WorkerFencing::look_at_claims(bool at_start) {
  for (std::int32_t number = 0; ObservedClaim& observed : observed_) {
    const Claim& holder = flow_->state().holder(Slot{number++});
    if (is_ours(holder) && !observed.claim.is_free() && observed.claim.worker != self_.name)
      earlier_leases_end_ = steady_now() + lease_time();
    if (at_start || holder != observed.claim) observed = {holder, steady_now(), at_start};
  }
}

void WorkerFencing::state_followed(Instant as_of) {
  look_at_claims(false);
  std::size_t lost = 0;
  for (const Slot slot : held()) {
    const Claim& holder = flow_->state().holder(slot);
    if (is_ours(holder) && holder.generation == flow_->journal().generation(slot)) continue;
    flow_->journal().close(slot);
    context_->lease.slots.erase(slot);
    ++lost;
  }
  if (lost > 0) {
    log::warning("{}: other workers have taken over {} slots, as this one was out of touch",
                 flow_->settings.name(), lost);
    if (context_->transaction) context_->transaction->mark_abortable("it has lost slots");
    context_->needs_committer.notify();
    links_->follow_lease();
    report_share();
  }
  context_->lease.until = as_of + lease_time();
  context_->may_send.notify();
  const Offset commands_end = flow_->state().commands().end;
  if (std::exchange(commands_applied_, commands_end) == commands_end) return;
  flow_->journal().forget_our_commits();
  links_->apply_commands();
  hooks_.on_new_commands();
}

WorkerFencing::Plan WorkerFencing::plan(const std::optional<GroupView>& view) const {
  Plan plan;
  for (std::int32_t number = 0; const ObservedClaim& observed : observed_) {
    const Slot slot{number++};
    const ClaimAction action = choose_claim_action(slot, observed, self_, view, steady_now());
    if (flow_->journal().generation(slot).known()) {
      (action == ClaimAction::release ? plan.release : plan.keep).insert(slot);
    } else if (action != ClaimAction::leave) {
      // Even one that is to be released, since its earlier holders may not be fenced yet.
      plan.take.insert(slot);
    }
  }
  return plan;
}

Task<> WorkerFencing::follow_group(const std::optional<GroupView>& view) {
  Plan changes = plan(view);
  context_->lease.unclaimed = changes.take;
  if (!changes.take.empty() || !changes.release.empty()) {
    // A claim or a release of ours that was left in doubt is resolved first.
    co_await flow_->store.store_notes();
    co_await flow_->store.follow();
    changes = plan(view);
  }
  if (retired_) co_return;
  work_on(changes.keep);
  if (!changes.take.empty()) co_await take(changes.take);
  if (!changes.release.empty()) co_await release(changes.release);
}

Task<> WorkerFencing::take(Slots slots) {
  const State& state = flow_->state();
  const auto is_anothers = [&](Slot slot) { return !is_ours(state.holder(slot)); };
  for (const Slot slot : slots) {
    if (!is_anothers(slot)) continue;
    flow_->journal().claim(slot, {next_generation(state.holder(slot), wall_now()), self_.incarnation,
                                  self_.name, transactional_id(), stored::format_version});
  }
  co_await flow_->store.store_notes();
  co_await flow_->store.follow();
  std::erase_if(slots, is_anothers);
  if (slots.empty()) co_return;

  co_await fence_workers_before(slots);
  co_await flow_->mm2_offsets.read();
  co_await flow_->store.follow();
  std::erase_if(slots, is_anothers);
  if (retired_) co_return;
  for (const Slot slot : slots) {
    flow_->journal().drop_beaten_claims(slot);
    flow_->journal().close(slot);
    flow_->journal().open(slot, state.holder(slot).generation);
  }
  work_on(slots);
  report_share();
}

Task<> WorkerFencing::fence_workers_before(const Slots& slots) {
  std::set<std::string> ids;
  for (const Slot slot : slots) ids.merge(ids_to_fence(flow_->state().claims(slot), self_.incarnation));
  for (const std::string& id : ids)
    co_await client::init_transactions(flow_->target, id, flow_->settings.transaction_timeout);
}

void WorkerFencing::work_on(const Slots& slots) {
  Slots& lease = context_->lease.slots;
  if (std::ranges::includes(lease, slots)) return;
  const bool becomes_leader = slots.contains(leader_slot) && !lease.contains(leader_slot);
  lease.insert(slots.begin(), slots.end());
  links_->follow_lease();
  context_->needs_committer.notify();
  if (becomes_leader) hooks_.on_become_leader();
}

Task<> WorkerFencing::release(Slots slots) {
  for (const Slot slot : slots) context_->lease.slots.erase(slot);
  links_->follow_lease();
  co_await links_->until_stopped(steady_now() + drain_limit);
  // A free slot tells its next holder that no transaction is open, so a failure here must keep it claimed.
  co_await hooks_.store();
  co_await hooks_.before_release();
  co_await flow_->store.store_notes();
  for (const Slot slot : slots) {
    const Generation generation = flow_->journal().generation(slot);
    if (!generation.known()) continue;
    flow_->journal().close(slot);
    flow_->journal().claim(slot, {Generation{generation.value + 1}, self_.incarnation});
  }
  co_await flow_->store.store_notes();
  co_await flow_->store.follow();
  if (!retired_) report_share();
}

Task<> WorkerFencing::release_all() {
  context_->lease.unclaimed.clear();
  const Slots slots = held();
  if (!slots.empty()) co_await release(slots);
}

Task<> WorkerFencing::retire() {
  retired_ = true;
  return release_all();
}

void WorkerFencing::report_share() const {
  const Slots slots = held();
  const std::size_t leader_slots = slots.count(leader_slot);
  log::info("{}: this worker holds {} of {} slots{}", flow_->settings.name(), slots.size() - leader_slots,
            link_slot_count, leader_slots > 0 ? ", and is the leader" : "");
}

}  // namespace twinlog::mirror
