#include "tests/simulation/faults.h"

namespace twinlog::simulation {
namespace {

Task<> inject_one_after_another(World& world, const std::vector<Fault>& kinds) {
  while (true) {
    co_await world.wait_while_faulty(dice().between(Duration{1}, Duration{6000}));
    if (!world.is_faulty) co_return;
    const Fault fault = dice().pick(kinds);
    co_await fault(world);
  }
}

}  // namespace

Duration fault_length() {
  return dice().between(Duration{1}, Duration{dice().one_of({1000, 8000, 8000, 40'000})});
}

// With few kinds in a run, each comes often enough to meet itself and the others.
Task<> inject_faults(World& world) {
  std::vector<Fault> kinds;
  while (kinds.empty()) {
    for (const auto& family : {worker_faults(), broker_faults(), message_faults()}) {
      std::ranges::copy_if(family, std::back_inserter(kinds), [](Fault) { return dice().percent(35); });
    }
  }
  if (!world.gateways.empty())
    std::ranges::copy_if(gateway_faults(), std::back_inserter(kinds),
                         [](Fault) { return dice().percent(60); });
  for (const auto& [site, loss] : world.scenario.losses) {
    if (loss != Loss::tail) kinds.insert(kinds.end(), 2, fault_for(loss));
  }
  std::vector<Task<>> strands;
  for (int count = dice().between(1, 3); count > 0; --count)
    strands.push_back(inject_one_after_another(world, kinds));
  co_await io::all_of(std::move(strands));
}

}  // namespace twinlog::simulation
