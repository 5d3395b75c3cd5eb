#include "tests/simulation/switch_commands.h"

#include <fmt/format.h>

#include "mirror/ops/failover/failback.h"
#include "mirror/ops/failover/failover.h"
#include "mirror/ops/failover/rescued.h"
#include "mirror/ops/failover/restore.h"
#include "mirror/ops/failover/retire.h"
#include "mirror/ops/failover/reverse.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/deletions.h"

namespace twinlog::simulation {
namespace {

using mirror::Operation;

Task<mirror::SwitchResult> start_switch(mirror::FlowPair flows, const SwitchCommand& command,
                                        const mirror::Operator& who) {
  const mirror::SwitchOptions& options = command.options;
  switch (command.operation) {
    case Operation::failover: return fail_over(flows.out, options, who);
    case Operation::undo: return undo_failover(flows.out, options.choice, who, mirror::Contact::both_sites);
    case Operation::reverse: return reverse(flows, options, who);
    case Operation::replay: return replay_rescued(flows, options.choice, who);
    case Operation::dismiss: return dismiss_rescued(flows.out, options.choice, who);
    case Operation::retire: return retire(flows, options.choice, who);
    default: return options.refills ? restore(flows, options, who) : fail_back(flows, options, who);
  }
}

}  // namespace

std::string SwitchCommand::text() const {
  return fmt::format("{} --topics {} --groups {}{}{}{}", options.refills ? "restore" : name(operation),
                     fmt::join(options.choice.topics.include(), ","),
                     fmt::join(options.choice.groups.include(), ","), options.force ? " --force" : "",
                     options.fences ? "" : " --no-fence",
                     options.rescue == mirror::RescueMode::append ? " --rescue append" : "");
}

Task<> carry_out(World& world, const SwitchCommand& command) {
  const mirror::FlowName& name = world.scenario.flows.front();
  const bool lacks_source = command.options.force && command.operation == Operation::failover;
  mirror::FlowContext out{
      world.loader.load(name, lacks_source ? mirror::Contact::target_only : mirror::Contact::both_sites)};
  mirror::FlowContext back{world.loader.load_reverse_flow(out.settings)};
  // A prompt blocks the process.
  const auto hesitate = [&](const report::Report& plan) {
    world.may_be_ahead |= command.operation == Operation::undo;
    if (command.operation == Operation::retire && !plan.warnings.empty())
      throw Error("the operator declines");
    Host& host = Process::current()->host();
    host.is_frozen = command.prompt > Duration{0};
    if (host.is_frozen) scheduler().at(steady_now() + command.prompt, [&host] { host.is_frozen = false; });
  };
  const mirror::Operator who{"ops", Process::current()->host().name, false, hesitate};
  const mirror::FlowPair flows{out, back};
  try {
    if (world.must_dismiss && (lacks_source || !command.options.force)) {
      const mirror::Choice brief{.topics = {{brief_topic}, {}}};
      give_up_records(world.model, brief_topic);
      co_await dismiss_rescued(out, brief, who);
      world.must_dismiss = false;
    }
    const mirror::SwitchResult result = co_await start_switch(flows, command, who);
    if (command.operation == Operation::reverse) world.model.reversals.push_back(steady_now());
    if (scheduler().trace().is_verbose()) scheduler().trace().note_detail("\n" + to_text(report_of(result)));
  } catch (const Error& failure) {
    const std::string_view reason = failure.what();
    // An earlier try may have done it, and failed to say so.
    if (command.options.refills && reason.ends_with("nothing to restore")) co_return;
    world.must_dismiss |= world.has_deleted_topic && reason.ends_with("dismiss them") &&
                          reason.find(brief_topic) != std::string_view::npos;
    // No consumer of the simulation ever runs on the inactive site.
    if (reason.find("--ahead") != std::string_view::npos && !world.may_be_ahead)
      fail("a false alarm: {}", failure.what());
    throw;
  }
}

Task<> insist_on(World& world, SwitchCommand command) {
  const std::function<Task<>()> steps = [&] { return carry_out(world, command); };
  const std::function<Task<bool>()> once = [&] {
    return run_command(world.operator_host, command.text(), steps);
  };
  co_await insist(world, once);
}

Task<std::map<std::string, mirror::Phase>> await_phases(World& world, std::string later) {
  constexpr Duration longest_switch{60'000};
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front())};
  const Instant began = steady_now();
  for (Instant excused = began;;) {
    try {
      const bool exists = co_await flow.store.load();
      if (exists && !flow.state().switches().step().is_open()) break;
    } catch (const Error& failure) {
      note("cannot read the state yet: {}", failure.what());
    }
    co_await io::sleep_for(Duration{500});
    // Faults can keep every worker from running for a whole session timeout.
    if (world.is_faulty && steady_now() - began > 2 * longest_switch) world.heal();
    if (world.is_faulty) excused = steady_now();
    if (steady_now() - excused > longest_switch) fail("no progress: a switch is never ended");
  }
  std::map<std::string, mirror::Phase> phases{{later, phase_of(flow.topics, flow.state(), later)}};
  for (const TopicPlan& topic : world.scenario.topics)
    phases[topic.name] = phase_of(flow.topics, flow.state(), topic.name);
  for (const auto& [topic, phase] : phases) {
    if (phase == mirror::Phase::retired) world.model.retired_topics.insert(topic);
    if (phase == mirror::Phase::draining || phase == mirror::Phase::draining_back)
      fail("{} is left {}", topic, name(phase));
  }
  co_return phases;
}

}  // namespace twinlog::simulation
