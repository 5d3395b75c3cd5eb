#include "mirror/worker/worker.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/log.h"
#include "engine/engine.h"
#include "mirror/config/flow_loader.h"
#include "mirror/sync/status_registry.h"

#include "common/base/require.h"
#include "mirror/worker/flow_runner.h"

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

Worker::Worker(const MirrorFile& file, StatusRegistry& statuses,
               const std::function<void()>& on_engine_failure)
    : statuses_(&statuses), file_(file), engine_keys_(engine_keys_of(file)) {
  require(!file.has_errors());
  for (const auto& [alias, keys] : engine_keys_) {
    try {
      engines_.emplace(alias, std::make_unique<engine::Engine>(keys, on_engine_failure));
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
  file_ = file;
  apply_flows(with_reverse_flows());
}

std::vector<std::string> Worker::reversed_flows() const {
  std::vector<std::string> names;
  for (const FlowSettings& flow : file_.flows) {
    if (flow.enabled && statuses_->is_reversed(flow.sites())) names.push_back(flow.name());
  }
  return names;
}

void Worker::follow_commands() {
  const std::vector<std::string> reversed = reversed_flows();
  if (std::exchange(reversed_, reversed) != reversed) apply_flows(with_reverse_flows());
}

// A reverse flow that the file enables runs wherever the file and --clusters say.
std::vector<FlowSettings> Worker::with_reverse_flows() const {
  std::vector<FlowSettings> flows = file_.flows;
  for (const FlowSettings& out : file_.flows) {
    if (!out.enabled || std::ranges::count(reversed_, out.name()) == 0) continue;
    try {
      const FlowLoader loader{"the mirror's file", file_.text};
      if (loader.enables({out.target_alias, out.source_alias})) continue;
      FlowSettings back = loader.load_reverse_flow(out);
      std::erase_if(flows, [&](const FlowSettings& flow) { return flow.name() == back.name(); });
      flows.push_back(std::move(back));
    } catch (const Error& failure) {
      log::error("{}: cannot run the reverse flow that `twinlog reverse` ordered: {}", out.name(),
                 failure.what());
    }
  }
  return flows;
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
      flows_[flow.name()] = std::make_unique<FlowRunner>(flow, budget, *statuses_);
  }
}

}  // namespace twinlog::mirror
