#include "tests/simulation/forced_failback.h"

#include "tests/simulation/faults.h"
#include "tests/simulation/switch_commands.h"

namespace twinlog::simulation {

std::vector<std::shared_ptr<void>> cut_target_off(World& world) {
  std::vector<std::shared_ptr<void>> blocks = cut_workers_off(world, "B");
  for (const Broker& broker : world.site("B").brokers)
    blocks.push_back(world.network.block(world.operator_host, broker.host));
  return blocks;
}

Task<> force_failback(World& world) {
  SwitchCommand command{mirror::Operation::failback, quick_switch};
  command.options.force = true;
  world.model.forced_failbacks.push_back(steady_now());
  co_await insist_on(world, command);
}

}  // namespace twinlog::simulation
