// The course of one run.

#include "tests/simulation/run.h"

#include "tests/simulation/commands.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/mirror_maker.h"
#include "tests/simulation/progress_checks.h"
#include "tests/simulation/switches.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

constexpr Duration faulty_time{40'000};
constexpr std::chrono::minutes longest_run{40};

Task<> provide_on_sources(World& world, TopicPlan topic) {
  for (const auto& flow : world.scenario.flows) co_await provide_topic(world, flow.source, topic);
  for (const auto& flow : world.scenario.flows) world.expect_copies(topic, flow.source, flow.target);
}

Task<> start_sites(World& world) {
  for (Site& site : world.sites) {
    for (Broker* node : site.nodes()) node->start();
  }
  for (Site& site : world.sites) {
    for (const Broker* node : site.nodes()) {
      while (!node->is_ready()) co_await io::sleep_for(Duration{100});
    }
  }
  for (const TopicPlan& topic : world.scenario.topics) co_await provide_on_sources(world, topic);
}

std::list<Applications> start_applications(World& world) {
  std::list<Applications> applications;
  for (const auto& flow : world.scenario.flows) applications.emplace_back(world, flow.source);
  return applications;
}

// Under `latest`, nothing is written while the flows first start, so that it is clear what they must copy.
Task<> start_workers(World& world) {
  std::list<Applications> applications = start_applications(world);
  co_await io::sleep_for(dice().between(Duration{1}, Duration{4000}));
  if (world.scenario.has_takeover) co_await run_mirror_maker(world);
  applications.clear();
  world.workers_started = steady_now();
  for (WorkerHost& worker : world.workers) worker.start();
  if (!world.scenario.starts_at_latest) co_return;
  for (Link& link : world.model.links) link.first_owed = world.model.next_id();
  co_await io::sleep_for(Duration{10'000});
}

Task<> add_topic_or_partition(World& world) {
  co_await world.wait_while_faulty(dice().between(Duration{1}, faulty_time));
  std::vector<TopicPlan>& topics = world.scenario.topics;
  TopicPlan& topic = dice().percent(60) ? topics.emplace_back(TopicPlan{"late", 0}) : topics.front();
  ++topic.partitions;
  note("{} gets {} partitions", topic.name, topic.partitions);
  co_await provide_on_sources(world, topic);
}

Task<> ask_for_reports(World& world) {
  while (true) {
    co_await world.wait_while_faulty(dice().between(Duration{1}, Duration{8000}));
    if (!world.is_faulty) co_return;
    if (dice().percent(75)) {
      co_await run_status(world);
    } else {
      const Duration wait{dice().one_of({0, 5000})};
      co_await run_verify(world, wait);
    }
  }
}

Task<> pause_and_resume(World& world) {
  for (bool pauses = true; world.is_faulty || !pauses; pauses = !pauses) {
    co_await world.wait_while_faulty(dice().between(Duration{1}, Duration{pauses ? 12'000 : 4000}));
    const std::function<Task<bool>()> command = [&] { return run_pause(world, pauses); };
    co_await insist(world, command);
  }
}

Task<> heal_after(World& world, Task<> task) {
  co_await std::move(task);
  world.heal();
}

Task<> await_late_messages(World& world) {
  io::Event never;
  co_await never.wait_until(world.last_late_arrival);
}

Task<> mirror_amid_faults(World& world) {
  const std::list<Applications> applications = start_applications(world);
  world.is_faulty = true;
  std::vector<Task<>> strands;
  strands.push_back(heal_after(world, io::sleep_for(faulty_time)));
  strands.push_back(inject_faults(world));
  strands.push_back(ask_for_reports(world));
  // A site that loses records may lose these changes too.
  if (world.scenario.losses.empty()) {
    if (world.scenario.starts_at_latest || dice().percent(40))
      strands.push_back(add_topic_or_partition(world));
    if (dice().percent(30)) strands.push_back(pause_and_resume(world));
  }
  co_await io::all_of(std::move(strands));
  co_await io::sleep_for(Duration{3000});
}

Task<> switch_amid_faults(World& world) {
  for (GatewayHost& gateway : world.gateways) gateway.start();
  GatewayReader reader{world, group_names.front()};
  co_await io::sleep_for(Duration{3000});
  world.is_faulty = true;
  std::vector<Task<>> strands;
  strands.push_back(heal_after(world, switch_at_random(world, reader)));
  if (dice().percent(70)) strands.push_back(inject_faults(world));
  co_await io::all_of(std::move(strands));
  co_await await_late_messages(world);
  co_await return_and_account(world, reader);
}

Task<> direct(World& world) {
  co_await start_sites(world);
  co_await start_workers(world);

  if (world.scenario.has_switches) co_return co_await switch_amid_faults(world);
  co_await mirror_amid_faults(world);
  co_await await_late_messages(world);
  co_await await_copies(world);
  for (const auto& flow : world.scenario.flows) co_await await_groups(world, flow.source);
  co_await await_good_reports(world);
}

}  // namespace

std::string scenario_of(std::uint64_t seed, RunOptions options) {
  Random random{seed};
  return describe(choose_scenario(random, options.goes_beyond));
}

RunResult run_seed(std::uint64_t seed, RunOptions options) {
  Scheduler scheduler{seed, options.is_verbose};
  World world{choose_scenario(scheduler.random(), options.goes_beyond)};
  const std::string scenario = describe(world.scenario);
  Host host{"director"};
  Process director{host};
  director.run_to_end(direct(world));
  scheduler.at(scheduler.now() + longest_run, [] { fail("no progress: the run does not end"); });
  scheduler.run(director, [&world](const Host& stepped) { world.after_step(stepped); });
  return {scenario,
          scheduler.failure(),
          scheduler.trace().lines(),
          scheduler.trace().digest(),
          scheduler.steps(),
          world.model.next_id(),
          std::chrono::duration<double>{scheduler.elapsed()}.count()};
}

}  // namespace twinlog::simulation
