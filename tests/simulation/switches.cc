#include "tests/simulation/switches.h"

#include "tests/simulation/commands.h"
#include "tests/simulation/progress_checks.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

Task<> run_applications(World& world, std::string site) {
  note("applications run on {}", site);
  const Applications applications{world, site};
  co_await io::sleep_for(dice().between(Duration{2000}, Duration{8000}));
  note("applications stop");
}

void check_drained(const Model& model, const std::string& source, std::string_view command) {
  for (const Link& link : model.links) {
    if (link.source.site != source) continue;
    for (const Entry* entry : model.missing(link, steady_now())) {
      if (!model.logs.at(link.target).undecided.contains(entry->id))
        fail("lost: `{}` has succeeded without {}", command, model.describe(entry->id));
    }
  }
}

LogName rescue_log_of(const Link& link) {
  return {link.target.site, {"rescued." + link.source.partition.topic, link.source.partition.partition}};
}

void check_rescued(const Model& model) {
  for (Link link : model.links) {
    if (link.source.site != "A") continue;
    link.first_owed = 0;
    for (const Entry* entry : model.missing(link, steady_now())) {
      if (!model.logs.at(rescue_log_of(link)).has_had(entry->id))
        fail("lost: {} is neither on B nor rescued", model.describe(entry->id));
    }
  }
}

Task<> fail_over_as_planned(World& world) {
  co_await run_applications(world, "A");
  const std::function<Task<bool>()> failover = [&world] { return run_failover(world, false); };
  co_await insist(world, failover);
  check_drained(world.model, "A", "failover");
  co_await await_groups(world, "A");
}

// A takes records that no worker can fetch, and then dies. Returns what keeps it out of reach.
Task<std::vector<std::shared_ptr<void>>> fail_over_by_force(World& world) {
  std::vector<std::shared_ptr<void>> blocks;
  {
    const Applications applications{world, "A"};
    co_await io::sleep_for(dice().between(Duration{1000}, Duration{5000}));
    note("A is out of reach");
    for (const Broker& broker : world.site("A").brokers) {
      blocks.push_back(world.network.block(world.operator_host, broker.host));
      for (const WorkerHost& worker : world.workers)
        blocks.push_back(world.network.block(worker.host, broker.host));
    }
    co_await io::sleep_for(dice().between(Duration{1}, Duration{3000}));
  }

  for (Link& link : world.model.links) {
    link.first_owed = world.model.next_id();
    Log& rescue = world.model.logs[rescue_log_of(link)];
    rescue.is_rescue = true;
  }
  const std::function<Task<bool>()> failover = [&world] { return run_failover(world, true); };
  co_await insist(world, failover);
  co_return blocks;
}

}  // namespace

Task<> fail_over_and_back(World& world) {
  std::vector<std::shared_ptr<void>> blocks;
  if (world.scenario.switch_kind == Switch::planned) {
    co_await fail_over_as_planned(world);
  } else {
    blocks = co_await fail_over_by_force(world);
  }
  for (const TopicPlan& topic : world.scenario.topics) {
    co_await provide_topic(world, "B", topic);
    world.expect_copies(topic, "B", "A");
  }
  co_await run_applications(world, "B");
  blocks.clear();
  if (dice().percent(50)) {
    const std::function<Task<bool>()> reverse = [&world] { return run_reverse(world); };
    co_await insist(world, reverse);
    co_await run_applications(world, "B");
  }
  const std::function<Task<bool>()> failback = [&world] { return run_failback(world); };
  co_await insist(world, failback);
  check_drained(world.model, "B", "failback");
  if (world.scenario.switch_kind == Switch::forced) check_rescued(world.model);
  co_await run_applications(world, "A");
}

}  // namespace twinlog::simulation
