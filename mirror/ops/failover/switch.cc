#include "mirror/ops/failover/switch.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/ops/failover/applications.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/switches/switch_watch.h"
#include "mirror/sync/jobs.h"

namespace twinlog::mirror {
namespace {

constexpr Duration turn_interval{250};

// One that was killed stays in the group for the session timeout.
Task<> refuse_old_workers(FlowContext& flow) {
  const Instant deadline = steady_now() + flow.settings.session_timeout + Duration{2000};
  while (true) {
    co_await flow.store.refresh();
    std::set<std::string> old;
    for (std::int32_t number = 0; number < slot_count; ++number) {
      const Claim& holder = flow.state().holder(Slot{number});
      if (!holder.is_free() && holder.format < stored::format_version) old.insert(holder.worker);
    }
    if (old.empty()) co_return;
    const std::set<std::string> live = co_await live_workers(flow);
    std::erase_if(old, [&](const std::string& worker) { return !live.contains(worker); });
    if (old.empty()) co_return;
    if (steady_now() > deadline) {
      throw Error("{} has a worker of an older release, {}, which would not obey this; upgrade or stop it",
                  flow.settings.name(), *old.begin());
    }
    co_await io::sleep_for(4 * turn_interval);
  }
}

[[noreturn]] void refuse_second_switch(const FlowSettings& flow, const Event& event) {
  throw Error("a switch of {} is under way: {}, since {}; let it end, and see `twinlog history`", flow.name(),
              event.title(), report::Cell{event.started}.text());
}

}  // namespace

Switch::Switch(FlowContext& flow, const Operator& who, Contact contact, FlowContext* back)
    : flow_(&flow),
      back_(back),
      who_(&who),
      contact_(contact),
      store_(flow.store.site(), flow.settings.source_alias) {}

Task<> Switch::prepare(bool is_forced) {
  is_forced_ = is_forced;
  co_await refuse_old_workers(*flow_);
  const Step step = flow_->state().switches().step();
  if (step.is_open() && !is_forced) {
    if (who_->is_dry_run) refuse_second_switch(flow_->settings, step.event);
    co_await await_turn();
  }
  completed_ = flow_->state().switches().step().completed;
  if (back_ == nullptr) co_return;
  if (!who_->is_dry_run) co_await deliver_reverse_records(*flow_);
  co_await refuse_old_workers(*back_);
}

Task<> Switch::await_turn() {
  co_await store_.refresh();
  const StepNumber first = log_.last().number;
  if (log_.last().is_open())
    log::info("{}: waiting for {}", flow_->settings.name(), log_.last().event.title());
  for (StepWatch watch; log_.last().is_open();) {
    const Step step = log_.last();
    if (is_forced_ || step.is_committed() ||
        watch.has_expired(step, flow_->settings.session_timeout, steady_now())) {
      const std::string failure =
          is_forced_ ? "a forced failover took its place" : describe_abandoned(step.event, "the next one");
      co_await log_.end_switch(failure);
      continue;
    }
    if (step.number != first && step.event.result == Event::Result::under_way)
      refuse_second_switch(flow_->settings, step.event);
    co_await io::sleep_for(turn_interval);
    co_await store_.follow();
  }
  co_await flow_->store.refresh();
}

Task<> Switch::begin(Event event) {
  co_await store_commands(*flow_);
  const StepRecords nothing;
  for (bool has_begun = false; !has_begun;) {
    co_await await_turn();
    Step step = log_.last();
    if (step.completed != completed_) {
      throw Error("{} has changed since this plan was made, by {}; nothing was changed, so run this again",
                  flow_->settings.name(), step.event.title());
    }
    step.holder = log_.self();
    step.event = event;
    has_begun = co_await log_.append(step, nothing, nothing, Offset{0});
  }
}

void Switch::require_not_taken_over() const {
  if (!log_.holds())
    throw Error("another process has taken this switch of {} over; see `twinlog history`",
                flow_->settings.name());
}

Task<> Switch::store_step(const StepRecords& records, const StepRecords& undo,
                          const std::function<void(Step&)>& change) {
  // Without a reading of the reverse flow's state, its records count as decided where they land.
  Offset reverse_read_to{std::numeric_limits<std::int64_t>::max()};
  if (back_ != nullptr) {
    co_await back_->store.refresh();
    reverse_read_to = back_->store.read_to();
  }
  const auto lock = co_await writing_.lock();
  co_await store_.follow();
  // A renewal that timed out may land first.
  for (bool is_stored = false; !is_stored;) {
    require_not_taken_over();
    Step step = log_.last();
    change(step);
    is_stored = co_await log_.append(step, records, undo, reverse_read_to);
  }
}

Task<> Switch::advance(StepRecords records, StepRecords undo) {
  undo_.add(std::move(undo));
  const std::function<void(Step&)> unchanged = [](Step&) {};
  co_await store_step(records, undo_, unchanged);
  co_await log_.carry_out();
  co_await flow_->store.refresh();
  if (back_ != nullptr && !records.reverse.empty()) co_await update_reverse_state();
}

// Another client or process writes those records, and may know of a newer leader. The old one still responds.
Task<> Switch::update_reverse_state() {
  co_await deliver_reverse_records(*flow_);
  back_->store.site().forget_leaders(back_->store.partition().topic);
  co_await back_->store.refresh();
}

Task<> Switch::commit(StepRecords records, std::string detail, EraNumber era) {
  const std::function<void(Step&)> complete = [&](Step& step) {
    step.event.result = Event::Result::done;
    step.event.detail = detail;
    step.event.era = era;
    step.era = std::max(step.era, era);
    step.completed = completed_ + 1;
  };
  const StepRecords nothing;
  co_await store_step(records, nothing, complete);
  is_committed_ = true;
}

Task<> Switch::hold_gateways(GatewayHold hold) {
  require_not_taken_over();
  flow_->journal().note(state_record::gateway_hold(hold));
  co_await flow_->store.store_notes();
  co_await flow_->store.follow();
}

// Another switch may have begun since this one ended.
Task<> Switch::release_gateways() {
  co_await flow_->store.follow();
  if (!flow_->state().gateways().hold || flow_->state().switches().step().is_open()) co_return;
  flow_->journal().note(state_record::gateway_hold(std::nullopt));
  co_await flow_->store.store_notes();
}

Task<> Switch::renew() {
  constexpr int renewals_in_a_timeout = 6;
  while (true) {
    co_await io::sleep_for(flow_->settings.session_timeout / renewals_in_a_timeout);
    const auto lock = co_await writing_.lock();
    if (log_.holds())
      co_await try_once(flow_->settings.name() + ": cannot renew the switch", log_.append(log_.last()));
  }
}

// A step whose write timed out may land before the one that ends the switch, and then decides how it ends.
Task<> Switch::end(std::string failure) {
  while (log_.holds()) co_await log_.end_switch(failure);
  co_await flow_->store.refresh();
  // Another process is finishing it.
  if (is_committed_ && log_.last().is_open() && log_.last().is_committed()) co_await await_turn();
}

// A switch that failed since prepare() may have left records for the reverse flow, which the steps must see.
Task<> Switch::take_steps(std::function<Task<>()> steps) {
  if (back_ != nullptr) co_await update_reverse_state();
  co_await steps();
}

Task<> Switch::run(const NameFilter& topics, SwitchResult& result, std::function<Task<>()> steps) {
  Event event = who_->begins(result.operation, topics);
  event.forced = is_forced_;
  co_await begin(event);
  io::Scope renewals;
  renewals.spawn(renew());
  const std::optional<Error> failure = co_await io::error_of(take_steps(std::move(steps)));
  {
    // Not in the middle of a write.
    const auto lock = co_await writing_.lock();
    renewals.cancel();
  }
  const std::string reason = failure ? failure->what() : "";
  const std::string cannot_release =
      flow_->settings.name() + ": any gateway holds its clients a little longer";
  if (failure) {
    const std::string cannot =
        flow_->settings.name() + ": cannot undo the switch, so a worker or the next command will";
    co_await try_once(cannot, as_job(end(reason)));
    if (!undo_.flow.empty() || !undo_.reverse.empty())
      co_await try_once(cannot, as_job(update_sites(result)));
    co_await try_once(cannot_release, as_job(release_gateways()));
    throw_if_failed(failure);
  }
  co_await end(reason);
  result.is_applied = true;
  co_await update_sites(result);
  co_await try_once(cannot_release, as_job(release_gateways()));
}

Task<> Switch::update_sites(SwitchResult& result) {
  co_await update_acls(*flow_, result);
  result.fences = co_await apply_fences(*flow_, Side::target);
  if (contact_ == Contact::both_sites) {
    try {
      co_await deliver_reverse_records(*flow_);
      if (back_ != nullptr) co_await update_acls(*back_, result);
      std::vector<FenceReport> on_source = co_await apply_fences(*flow_, Side::source);
      std::ranges::move(on_source, std::back_inserter(result.fences));
    } catch (const Error& error) {
      // Applications are about to write there.
      if (result.operation == Operation::failback) throw;
      result.warnings.push_back(
          fmt::format("the workers will bring the fences on {} up to date, since this command cannot: {}",
                      flow_->settings.source_alias, error.what()));
    }
  }
}

}  // namespace twinlog::mirror
