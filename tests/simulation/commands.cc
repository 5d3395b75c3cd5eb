#include "tests/simulation/commands.h"

#include "mirror/ops/commands/holds.h"
#include "mirror/ops/failover/failback.h"
#include "mirror/ops/failover/failover.h"
#include "mirror/sync/jobs.h"
#include "tests/simulation/report_checks.h"

namespace twinlog::simulation {
namespace {

using Command = std::function<Task<>()>;

const mirror::Approve yes = [](const report::Report& /*plan*/) { return true; };
constexpr mirror::Timeouts switch_timeouts{Duration{2000}, Duration{60'000}};

Task<> run_as_main(const std::string& name, const Command& command, bool& has_succeeded) {
  const mirror::Job job = [&command] { return mirror::as_job(command()); };
  try {
    co_await mirror::with_retries(job);
    has_succeeded = true;
    note("`{}` succeeds", name);
  } catch (const Error& failure) {
    note("`{}` fails: {}", name, failure.what());
  }
}

Task<bool> run_command(World& world, std::string name, Command command) {
  note("the operator runs `{}`", name);
  bool has_succeeded = false;
  Process process{world.operator_host};
  process.run_to_end(run_as_main(name, command, has_succeeded));
  co_await process.wait_for_end();
  co_return has_succeeded;
}

void note_report(const report::Report& output) {
  if (scheduler().trace().is_verbose()) scheduler().trace().note_detail("\n" + to_text(output));
}

Task<> status_command(World& world, std::optional<std::vector<mirror::FlowStatus>>& result) {
  const Instant began = steady_now();
  const mirror::FlowName every_flow;
  const mirror::Choice all;
  mirror::ChosenFlows flows;
  co_await open_flows(world.loader, every_flow, flows);
  result = co_await read_statuses(flows, all, world.loader);
  note_report(report_of(*result));
  for (const mirror::FlowStatus& status : *result) check_status(world, status, began);
}

Task<> verify_command(World& world, mirror::VerifyRequest request,
                      std::optional<mirror::VerifyReport>& result) {
  const Instant began = steady_now();
  const mirror::FlowName every_flow;
  const mirror::Choice all;
  mirror::ChosenFlows flows;
  co_await open_flows(world.loader, every_flow, flows);
  result = co_await verify(flows, all, request);
  note_report(report_of(*result));
  check_verify(world, *result, began);
}

Task<> pause_command(World& world, bool pauses) {
  const mirror::Choice all;
  mirror::FlowContext flow{load_flow_or_reverse(world.loader, world.scenario.flows.front())};
  const report::Report output = co_await set_paused(flow, all, pauses, yes);
  note_report(output);
}

Task<> failover_command(World& world, bool force) {
  const mirror::Choice all;
  const mirror::Contact contact = force ? mirror::Contact::target_only : mirror::Contact::both_sites;
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front(), contact)};
  const report::Report output = co_await fail_over(flow, all, switch_timeouts, force, yes);
  note_report(output);
}

Task<> return_command(World& world, bool fails_back) {
  const mirror::Choice all;
  mirror::FlowContext out{world.loader.load(world.scenario.flows.front())};
  mirror::FlowContext back{world.loader.load_reverse_flow(out.settings)};
  const mirror::RoundTrip trip{out, back};
  Task<report::Report> step = fails_back
                                  ? fail_back(trip, all, switch_timeouts, mirror::RescueMode::topic, yes)
                                  : reverse(trip, all, mirror::RescueMode::topic, yes);
  const report::Report output = co_await std::move(step);
  note_report(output);
}

void set_first_paused(World& world, RecordId id) {
  const auto& [source, target] = world.scenario.flows.front();
  for (Link& link : world.model.links) {
    if (link.source.site == source && link.target.site == target) link.first_paused = id;
  }
}

}  // namespace

Task<std::optional<std::vector<mirror::FlowStatus>>> run_status(World& world) {
  std::optional<std::vector<mirror::FlowStatus>> result;
  const Command command = [&] { return status_command(world, result); };
  co_await run_command(world, "status", command);
  co_return result;
}

Task<std::optional<mirror::VerifyReport>> run_verify(World& world, Duration wait) {
  std::optional<mirror::VerifyReport> result;
  const Command command = [&] { return verify_command(world, {.wait = wait}, result); };
  co_await run_command(world, "verify", command);
  co_return result;
}

Task<bool> run_pause(World& world, bool pauses) {
  world.pause.is_paused.reset();
  set_first_paused(world, no_record_yet);
  const Command command = [&] { return pause_command(world, pauses); };
  const std::string name = pauses ? "pause" : "resume";
  const bool has_succeeded = co_await run_command(world, name, command);
  if (has_succeeded) world.pause = {pauses, steady_now()};
  if (has_succeeded && pauses) set_first_paused(world, world.model.next_id());
  co_return has_succeeded;
}

Task<bool> run_failover(World& world, bool force) {
  return run_command(world, force ? "failover --force" : "failover",
                     [&world, force] { return failover_command(world, force); });
}

Task<bool> run_reverse(World& world) {
  return run_command(world, "reverse", [&world] { return return_command(world, false); });
}

Task<bool> run_failback(World& world) {
  return run_command(world, "failback", [&world] { return return_command(world, true); });
}

Task<> insist(World& world, std::function<Task<bool>()> command) {
  constexpr Duration longest_refusal{90'000};
  for (Instant excused = steady_now();;) {
    const bool has_succeeded = co_await command();
    if (has_succeeded) co_return;
    if (world.is_faulty) excused = steady_now();
    if (steady_now() - excused > longest_refusal) fail("no progress: a command goes on failing");
    co_await io::sleep_for(Duration{2000});
  }
}

}  // namespace twinlog::simulation
