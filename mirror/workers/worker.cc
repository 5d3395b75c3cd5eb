#include "mirror/workers/worker.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/log.h"
#include "engine/engine.h"
#include "mirror/workers/flow_thread.h"

namespace twinlog::mirror {
namespace {

// For records in transit, shared out among the enabled flows.
constexpr std::size_t memory_budget = std::size_t{32} << 20;
constexpr std::size_t least_flow_budget = std::size_t{8} << 20;

std::map<std::string, engine::Properties> engine_keys_of(const MirrorFile& file) {
  std::map<std::string, engine::Properties> keys;
  for (const EmbeddedEngine& site : file.engines) keys[site.alias] = site.keys;
  return keys;
}

}  // namespace

Worker::Worker(const MirrorFile& file, StatusBoard& board, const std::function<void()>& on_engine_failure)
    : board_(&board), engine_keys_(engine_keys_of(file)) {
  for (const auto& [alias, keys] : engine_keys_) {
    try {
      engines_.push_back(std::make_unique<engine::Engine>(keys, on_engine_failure));
    } catch (const Error& failure) {
      throw Error("cannot start the engine of site {}: {}", alias, failure.what());
    }
  }
  apply_flows(file.flows);
}

Worker::~Worker() { apply_flows({}); }

void Worker::apply(const MirrorFile& file) {
  if (engine_keys_of(file) != engine_keys_) {
    log::warning(
        "embedded engines keep the settings that they started with; restart the mirror to change those");
  }
  apply_flows(file.flows);
}

void Worker::apply_flows(const std::vector<FlowSettings>& flows) {
  std::vector<std::string> ending;
  for (const auto& [name, running] : flows_) {
    const auto wanted = std::ranges::find(flows, name, &FlowSettings::name);
    if (wanted != flows.end() && running->try_update(*wanted)) continue;
    running->request_stop();
    ending.push_back(name);
  }
  for (const std::string& name : ending) flows_.erase(name);

  const auto enabled = static_cast<std::size_t>(std::ranges::count(flows, true, &FlowSettings::enabled));
  const std::size_t budget = std::max(least_flow_budget, memory_budget / std::max<std::size_t>(enabled, 1));
  for (const FlowSettings& flow : flows) {
    if (!flows_.contains(flow.name()))
      flows_[flow.name()] = std::make_unique<FlowThread>(flow, budget, *board_);
  }
}

}  // namespace twinlog::mirror
