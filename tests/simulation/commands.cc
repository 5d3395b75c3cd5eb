#include "tests/simulation/commands.h"

#include "mirror/ops/commands/holds.h"
#include "mirror/sync/jobs.h"
#include "tests/simulation/report_checks.h"

namespace twinlog::simulation {
namespace {

using Command = std::function<Task<>()>;

const mirror::Operator yes{"ops", "operator"};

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
  if (world.model.has_switches) co_return;
  for (const mirror::FlowStatus& status : *result) check_status(world, status, began);
}

Task<> verify_command(World& world, mirror::VerifyRequest request,
                      std::optional<mirror::VerifyReport>& result) {
  const Instant began = steady_now();
  const mirror::FlowName every_flow;
  mirror::Choice choice;
  if (world.has_deleted_topic) choice.topics = {{".*"}, {".*" + brief_topic}};
  mirror::ChosenFlows flows;
  co_await open_flows(world.loader, every_flow, flows);
  result = co_await verify(flows, choice, request);
  note_report(report_of(*result));
  if (!world.model.has_switches) check_verify(world, *result, began);
}

Task<> pause_command(World& world, bool pauses) {
  const mirror::Choice all;
  mirror::FlowContext flow{load_flow_or_reverse(world.loader, world.scenario.flows.front())};
  const report::Report output = co_await set_paused(flow, all, pauses, yes);
  note_report(output);
}

void set_first_paused(World& world, RecordId id) {
  const auto& [source, target] = world.scenario.flows.front();
  for (Link& link : world.model.links) {
    if (link.source.site == source && link.target.site == target) link.first_paused = id;
  }
}

}  // namespace

Task<bool> run_command(Host& host, std::string name, Command command,
                       std::function<Task<>(Process&)> disturb) {
  note("{} runs `{}`", host.name, name);
  bool has_succeeded = false;
  Process process{host};
  process.run_to_end(run_as_main(name, command, has_succeeded));
  io::Scope disturbances;
  if (disturb) disturbances.spawn(disturb(process));
  co_await process.wait_for_end();
  co_return has_succeeded;
}

Task<std::optional<std::vector<mirror::FlowStatus>>> run_status(World& world) {
  std::optional<std::vector<mirror::FlowStatus>> result;
  const Command command = [&] { return status_command(world, result); };
  co_await run_command(world.operator_host, "status", command);
  co_return result;
}

Task<std::optional<mirror::VerifyReport>> run_verify(World& world, Duration wait) {
  std::optional<mirror::VerifyReport> result;
  const Command command = [&] { return verify_command(world, {.wait = wait}, result); };
  co_await run_command(world.operator_host, "verify", command);
  co_return result;
}

Task<bool> run_pause(World& world, bool pauses) {
  world.pause.is_paused.reset();
  set_first_paused(world, no_record_yet);
  const Command command = [&] { return pause_command(world, pauses); };
  const std::string name = pauses ? "pause" : "resume";
  const bool has_succeeded = co_await run_command(world.operator_host, name, command);
  if (has_succeeded) world.pause = {pauses, steady_now()};
  if (has_succeeded && pauses) set_first_paused(world, world.model.next_id());
  co_return has_succeeded;
}

Task<> insist(World& world, std::function<Task<bool>()> command) {
  constexpr Duration longest_refusal{90'000};
  const Instant began = steady_now();
  for (Instant excused = began;;) {
    const bool has_succeeded = co_await command();
    if (has_succeeded) co_return;
    if (world.is_faulty) excused = steady_now();
    // Faults can follow each other so closely that no command gets through.
    if (world.is_faulty && steady_now() - began > longest_refusal) world.heal();
    if (steady_now() - excused > longest_refusal) fail("no progress: a command goes on failing");
    co_await io::sleep_for(Duration{2000});
  }
}

}  // namespace twinlog::simulation
