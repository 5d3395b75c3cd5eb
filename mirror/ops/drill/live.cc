#include "mirror/ops/drill/live.h"

#include <algorithm>

#include "common/base/log.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/ops/drill/canaries.h"
#include "mirror/ops/drill/shadows.h"
#include "mirror/ops/status/flow_status.h"
#include "mirror/ops/verify/verify.h"
#include "mirror/sync/jobs.h"

namespace twinlog::mirror {
namespace {

Task<> remove_what_was_made(FlowContext& flow) {
  const Job groups = [&] { return as_job(remove_shadows(flow)); };
  const Job topics = [&] { return as_job(remove_canaries(flow)); };
  co_await with_retries(groups);
  co_await with_retries(topics);
}

// Returns whether any worker runs.
bool check_links(const FlowStatus& status, DrillOutcome& outcome) {
  std::vector<std::string> faults;
  for (const LinkReport& link : status.links) {
    const bool is_well = link.state == LinkState::copying || link.state == LinkState::starting ||
                         link.state == LinkState::held_back;
    if (!is_well) faults.push_back(fmt::format("{}: {}", to_string(link.source), name(link.state)));
  }
  if (status.links.empty()) faults.emplace_back("the flow copies no topic that matches");
  outcome.check(
      "links are copying", faults.empty(),
      faults.empty() ? report::count_of(std::ssize(status.links), "link") : report::some_of(faults));
  return std::ranges::count(status.links, LinkState::no_worker, &LinkReport::state) == 0;
}

Task<> verify_window(FlowContext& flow, const Choice& choice, const LivePlan& plan, DrillOutcome& outcome) {
  const VerifyRequest request{wall_now() - plan.verify_window, plan.max_rate, plan.timeout};
  const VerifyReport verified = co_await verify(flow, choice, request);
  std::string detail = report_of(verified).summary;
  const auto unfinished =
      std::ranges::find_if(verified.links, [](const VerifiedLink& link) { return !link.failure.empty(); });
  if (unfinished != verified.links.end())
    detail += fmt::format(" {}: {}.", to_string(unfinished->source), unfinished->failure);
  outcome.check("recent records are identical", verdict_on(verified) == Verdict::identical,
                std::move(detail));
}

// The drill's own topics and groups are internal, so they are no part of the status.
void check_verdict(const FlowStatus& status, DrillOutcome& outcome) {
  outcome.verdict = status.verdict();
  std::vector<std::string> reasons;
  if (!status.source_failure.empty()) reasons.push_back(status.source_failure);
  for (const Risk& risk : status.risks) reasons.push_back(fmt::format("{} ({})", risk.kind, risk.name));
  const bool is_ready = outcome.verdict == FlowVerdict::ready;
  outcome.check("the flow is ready to fail over", is_ready,
                is_ready ? "its verdict is ready"
                         : fmt::format("its verdict is {}: {}; `twinlog status` gives the cures",
                                       name(*outcome.verdict), report::some_of(reasons)));
}

Task<> rehearse(FlowContext& flow, const LivePlan& plan, const Choice& choice, DrillOutcome& outcome,
                const Interruption& is_interrupted) {
  outcome.note("removing what an earlier drill may have left");
  co_await remove_what_was_made(flow);
  outcome.note("looking at the links");
  const FlowStatus before = co_await read_status(flow, choice);
  if (!before.source_failure.empty()) throw Error("{}", before.source_failure);
  const bool has_workers = check_links(before, outcome);

  std::optional<Duration> delay;
  if (has_workers && plan.canaries > 0) {
    outcome.note("sending canaries");
    delay = co_await send_canaries(flow, plan, outcome, is_interrupted);
  }
  outcome.note("failing shadow groups over");
  outcome.measured.time_to_recover = co_await fail_shadows_over(
      flow, choice, has_workers ? plan.timeout : Duration{0}, outcome, is_interrupted);

  outcome.note("measuring what a forced failover would cost");
  const FlowStatus status = co_await read_status(flow, choice);
  outcome.measured.records_lost = status.lag();
  if (const auto age = status.lag_time())
    outcome.measured.seconds_lost = std::max(*age, delay.value_or(Duration{0}));
  const bool saw_groups = std::ranges::count(status.risks, "groups", &Risk::name) == 0;
  if (saw_groups) outcome.measured.records_read_again = status.read_again();

  outcome.note("verifying recent records");
  co_await verify_window(flow, choice, plan, outcome);

  outcome.note("reading the flow's verdict");
  const FlowStatus after = co_await read_status(flow, choice);
  check_verdict(after, outcome);
}

// It has connections and a state of its own, so that it changes nothing under the rehearsal.
Task<> sample_lag(FlowSettings settings, const Choice& choice, DrillOutcome& outcome, const bool& has_ended) {
  constexpr Duration interval{500};
  FlowContext flow{std::move(settings)};
  while (!has_ended) {
    try {
      const FlowSnapshot snapshot = co_await take_snapshot(flow, data_topics(flow, choice.topics));
      snapshot.require_responses();
      std::int64_t lag = 0;
      for (const LinkSnapshot& link : snapshot.links) lag += link.lag();
      outcome.lag.push_back({outcome.elapsed(), lag});
    } catch (const Error& failure) {
      log::debug("drill: cannot measure the lag: {}", failure.what());
    }
    co_await io::sleep_for(interval);
  }
}

Task<> record(FlowContext& flow, const DrillOutcome& outcome) {
  std::vector<std::string> failures;
  for (const DrillCheck& check : outcome.checks) {
    if (check.result == CheckResult::failed) failures.push_back(check.name);
  }
  for (const DrillOutcome::Measure& measure : outcome.measures()) {
    if (measure.result == "missed") failures.emplace_back(measure.name);
  }
  const auto& earlier = flow.state().commands().drills;
  std::size_t left = earlier.size();
  for (const auto& [started, drill] : earlier) {
    if (left-- >= DrillRecord::kept) flow.journal().note(state_record::drill(started, std::nullopt));
  }
  const DrillRecord drill{outcome.name, outcome.started, outcome.elapsed().count(), outcome.passed(),
                          report::some_of(failures)};
  flow.journal().note(state_record::drill(outcome.started, drill));
  co_await store_commands(flow);
}

Task<> rehearse_and_clean_up(FlowContext& flow, const LivePlan& plan, const Choice& choice,
                             DrillOutcome& outcome, Interruption is_interrupted, bool& has_ended) {
  try {
    co_await rehearse(flow, plan, choice, outcome, is_interrupted);
  } catch (const Error& failure) {
    outcome.check("the drill runs to its end", false, failure.what());
  }
  outcome.note("removing what the drill made");
  try {
    co_await remove_what_was_made(flow);
  } catch (const Error& failure) {
    outcome.check("the drill leaves nothing behind", false, failure.what());
  }
  co_await try_once("cannot store the result for `twinlog status` and the console",
                    as_job(record(flow, outcome)));
  has_ended = true;
}

}  // namespace

Task<> run_live_drill(const DrillPlan& plan, FlowSettings settings, DrillOutcome& outcome,
                      Interruption is_interrupted) {
  FlowContext flow{settings};
  const Choice choice{{plan.live.topics, {}}, {plan.live.groups, {}}};
  bool has_ended = false;
  std::vector<Task<>> tasks;
  tasks.push_back(
      rehearse_and_clean_up(flow, plan.live, choice, outcome, std::move(is_interrupted), has_ended));
  tasks.push_back(sample_lag(settings, choice, outcome, has_ended));
  co_await io::all_of(std::move(tasks));
}

}  // namespace twinlog::mirror
