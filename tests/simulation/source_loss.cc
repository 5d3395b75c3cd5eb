#include "tests/simulation/source_loss.h"

#include <algorithm>

#include "tests/simulation/commands.h"
#include "tests/simulation/faults.h"
#include "tests/simulation/switch_checks.h"
#include "tests/simulation/switch_commands.h"
#include "tests/simulation/table_checks.h"

namespace twinlog::simulation {
namespace {

// A record in a copy on B that A had, and has lost for good.
std::string find_lost_original(const World& world) {
  const Model& model = world.model;
  for (const Link& link : model.links) {
    const Log& original = model.logs.at(link.source);
    if (link.source.site != "A" || original.is_compacted) continue;
    for (const Entry& entry : model.logs.at(link.target).history) {
      if (original.has_had(entry.id) && original.find(entry.id).empty() && !is_rescued(model, entry.id))
        return fmt::format("A has lost {}", model.describe(entry.id));
    }
  }
  return "";
}

}  // namespace

Task<> fail_over_from_lost_source(World& world) {
  Site& site = world.site("A");
  while (std::exchange(site.has_faulty_node, true)) co_await io::sleep_for(Duration{50});
  Broker& broker = site.brokers.front();
  co_await lose_power(broker);
  SwitchCommand command{mirror::Operation::failover, quick_switch};
  command.options.force = true;
  const std::function<Task<>()> steps = [&] { return carry_out(world, command); };
  co_await run_command(world.operator_host, command.text(), steps);
  co_await start_later(world, broker);
  site.has_faulty_node = false;
}

bool has_source_lost(const Model& model) {
  return std::ranges::any_of(model.logs, [](const auto& log) { return log.second.lost_tail != Instant{}; });
}

std::string find_concealed_loss(const World& world, const mirror::FlowStatus& status, bool is_identical) {
  std::string difference = find_lost_original(world);
  if (!difference.empty() && is_identical) return "verify says identical, but " + difference;
  if (difference.empty()) difference = find_changed_key(world.model, world.scenario.copy_name("A", ""));
  if (difference.empty() || std::ranges::count(status.risks, "source lost records", &mirror::Risk::kind) > 0)
    return "";
  return "status names no loss, but " + difference;
}

}  // namespace twinlog::simulation
