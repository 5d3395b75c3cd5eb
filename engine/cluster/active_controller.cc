#include "engine/cluster/active_controller.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {

constexpr Duration tick{200};
constexpr Duration longest_own_pause{1000};
constexpr int sessions_remembered_for = 100;  // Session timeouts.

// While this node's own loop is paused it receives no heartbeats, which must not fence anyone.
Task<> notice_own_pauses(BrokerHeartbeats& sessions) {
  for (Instant last = steady_now();; last = steady_now()) {
    co_await io::sleep_for(tick / 2);
    if (steady_now() - last > longest_own_pause) sessions.reset_timeouts(steady_now());
  }
}

Task<> become_active_controller(Metadata& metadata) {
  const Metadata::Decide announce = [&](const Controller& controller) {
    const ControllerElected& last = controller.image().active_controller();
    if (last.id == metadata.node_id()) return Decision{};
    return Decision{.records = {ControllerElected{metadata.node_id(), LeaderEpoch{last.epoch.value + 1}}}};
  };
  const bool announced = co_await metadata.change_if_due(announce);
  if (announced) log::info("node {} is now the active controller", metadata.node_id().value);
}

Task<> check_heartbeats(Metadata& metadata, BrokerHeartbeats& sessions) {
  const Duration timeout = metadata.config().cluster.session_timeout;
  Replicas brokers;
  const Metadata::Decide fence = [&](const Controller& controller) {
    brokers = sessions.expired_brokers(controller.image(), steady_now() - timeout, steady_now());
    return brokers.empty() ? Decision{} : controller.set_state(brokers, BrokerState::fenced);
  };
  const bool fenced = co_await metadata.change_if_due(fence);
  if (fenced) log::warning("fenced broker {}: no heartbeat for {} ms", to_string(brokers), timeout.count());
  const Metadata::Decide unfence = [&](const Controller& controller) {
    brokers = sessions.brokers_to_unfence(controller.image(), steady_now() - timeout / 2);
    return controller.set_state(brokers, BrokerState::active);
  };
  const bool unfenced = co_await metadata.change_if_due(unfence);
  if (unfenced) log::info("unfenced broker {}", to_string(brokers));
  const Metadata::Decide elect = [&](const Controller& controller) {
    return controller.elect_leaders([&](const Topic& topic, std::int32_t partition) {
      return sessions.log_ends(controller.image(), topic, partition);
    });
  };
  if (sessions.has_log_ends()) co_await metadata.change_if_due(elect);
}

}  // namespace

Task<> run_active_controller(Metadata& metadata, MetadataStore& store, BrokerHeartbeats& sessions) {
  io::Scope tasks;
  tasks.spawn(notice_own_pauses(sessions));
  const ClusterConfig& config = metadata.config().cluster;
  const Metadata::Decide rebalance = &Controller::restore_preferred_leaders;
  for (Instant last_rebalance = steady_now();;) {
    co_await io::sleep_for(tick);
    sessions.prune(steady_now() - sessions_remembered_for * config.session_timeout);
    bool leads = false;
    try {
      leads = co_await store.leads();
    } catch (const Error& fault) {
      log::debug("this node cannot tell whether it leads: {}", fault.what());
    }
    if (!leads) continue;
    co_await become_active_controller(metadata);
    co_await check_heartbeats(metadata, sessions);
    if (!config.rebalances_leaders ||
        steady_now() - last_rebalance < std::chrono::seconds{config.rebalance_interval_seconds})
      continue;
    last_rebalance = steady_now();
    co_await metadata.change_if_due(rebalance);
  }
}

}  // namespace twinlog::engine
