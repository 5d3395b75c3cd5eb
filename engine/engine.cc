#include "engine/engine.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/pulse.h"
#include "engine/cluster/control_plane.h"
#include "engine/cluster/quorum_recovery.h"
#include "engine/gather_stats.h"
#include "engine/replica/replica_manager.h"
#include "engine/server/server.h"
#include "engine/settings/layers.h"

namespace twinlog::engine {
namespace {

constexpr Duration longest_handover{3000};
// Clients that were waiting are told where to go before their connections close.
constexpr Duration time_for_last_responses{50};

Settings checked_settings(const Properties& properties) {
  std::vector<KeyProblem> errors;
  Settings settings = read_settings(properties, errors);
  throw_first(errors);
  return settings;
}

// Connections and cached segments hold descriptors, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

ControlPlane::Security read_cluster_security(const Settings& settings, std::vector<KeyProblem>& errors) {
  const ClusterSettings& cluster = settings.cluster;
  ControlPlane::Security security;
  if (cluster.to_brokers)
    security.to_brokers = read_peer_security(*cluster.to_brokers, settings.properties, errors);
  if (cluster.to_controllers)
    security.to_controllers = read_peer_security(*cluster.to_controllers, settings.properties, errors);
  return security;
}

std::vector<DataDirectory> open_directories(const Settings& settings) {
  const std::vector<std::string> names =
      resolve_broker({.started_with = &settings.properties}).storage.log_dirs;
  return DataDirectory::open_all(system_disk(), {names.begin(), names.end()});
}

NodeDirectories directories_of(const std::vector<DataDirectory>& locked, const Settings& settings) {
  std::vector<Path> paths;
  paths.reserve(locked.size());
  for (const DataDirectory& directory : locked) paths.push_back(directory.path());
  return {system_disk(), std::move(paths), settings};
}

void log_topic_change(const Topic* before, const Topic* after) {
  if (after == nullptr) {
    log::info("topic {} has been deleted", before->name);
  } else if (before == nullptr || before->partitions.size() != after->partitions.size()) {
    log::info("topic {} now has {} partition(s)", after->name, after->partitions.size());
  }
}

}  // namespace

Validation validate(const Properties& properties) {
  Validation validation;
  const Settings settings = read_settings(properties, validation.errors);
  for (const ListenerSettings& listener : settings.listeners) {
    read_listener_security(listener, settings.properties, validation.errors);
  }
  if (validation.errors.empty() && !settings.cluster.is_alone())
    read_cluster_security(settings, validation.errors);
  validation.ignored_keys = settings.ignored_keys;
  return validation;
}

std::size_t recover_controller(const Properties& properties) {
  const Settings settings = checked_settings(properties);
  if (!settings.cluster.is_controller)
    throw Error("these are not the settings of a controller in controller.quorum.voters");
  const std::vector<DataDirectory> locked = open_directories(settings);
  NodeDirectories directories = directories_of(locked, settings);
  return recover_quorum(directories, settings.node_id);
}

// The members are destroyed from the last to the first, which is the order that io::Loop asks for.
struct Engine::State {
  io::Loop loop;
  std::vector<DataDirectory> locked;  // A broker takes them over.
  std::optional<NodeDirectories> directories;
  std::optional<ControlPlane> control;
  std::optional<Broker> broker;
  std::optional<Server> server;
  std::vector<Address> addresses;
  std::promise<void> started;
  bool has_started = false;
  std::atomic<bool> is_ready = false;
  std::thread thread;

  Task<> start(Settings settings) {
    std::vector<KeyProblem> problems;
    const ControlPlane::Security security = read_cluster_security(settings, problems);
    if (!settings.cluster.is_alone()) throw_first(problems);
    for (const auto& [key, reason] : problems)
      log::warning("before other nodes join, correct {}: {}", key, reason);
    // The ports come first, so that a taken one leaves no directory behind.
    server.emplace(loop, settings);
    addresses = server->advertised();
    locked = open_directories(settings);
    directories = directories_of(locked, settings);
    broker.emplace(control.emplace(settings, *directories, security));
    server->serve(*broker, ListenerRole::controllers);
    io::spawn(io::keep_pulse("engine"));
    if (!settings.cluster.is_alone() || control->quorum()->quorum_status().stage == QuorumStage::formed)
      let_owner_go_on();
    co_await control->start();
    control->metadata().subscribe(log_topic_change);
    std::vector<BrokerRegistration::Listener> listeners;
    for (std::size_t i = 0; i < addresses.size() && !settings.listeners[i].of_controller; ++i)
      listeners.push_back({settings.listeners[i].name, addresses[i]});
    if (settings.cluster.is_broker) co_await broker->start(std::move(locked), std::move(listeners));
    server->serve(*broker, ListenerRole::clients);
    announce(settings);
    is_ready = true;
    let_owner_go_on();
  }

  void let_owner_go_on() {
    if (!std::exchange(has_started, true)) started.set_value();
  }

  Task<> stop_after(Duration time) {
    co_await io::sleep_for(time);
    loop.stop();
  }

  Task<> leave() {
    io::spawn(stop_after(longest_handover));
    if (control->quorum() != nullptr) control->quorum()->begin_stop();
    if (broker->replica_manager) co_await broker->replica_manager->leave();
    if (control->metadata().image().brokers().size() > 1) co_await io::sleep_for(time_for_last_responses);
    co_await control->stop();
    loop.stop();
  }

  void announce(const Settings& settings) const {
    if (!settings.ignored_keys.empty()) {
      log::warning("these broker keys have no effect: {}", fmt::join(settings.ignored_keys, ", "));
    }
    std::vector<std::string> listeners;
    listeners.reserve(addresses.size());
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      listeners.push_back(settings.listeners[i].name + "://" + to_string(addresses[i]));
    }
    const std::vector<std::string> paths{directories->paths().begin(), directories->paths().end()};
    log::info("{} {} of cluster {} is serving on {}, with its data in {}",
              settings.cluster.is_broker ? "broker" : "controller", settings.node_id.value,
              broker->metadata.cluster_id(), fmt::join(listeners, ", "), fmt::join(paths, ", "));
  }

  // After a failure the logs are not marked clean, so that the next start checks them.
  void run(const std::function<void()>& on_failure) {
    try {
      loop.run();
    } catch (const std::exception& fault) {
      loop.abandon();
      server.reset();
      is_ready = false;
      if (!has_started) {
        started.set_exception(std::current_exception());
        return;
      }
      log::error("the engine has stopped: {}", fault.what());
      if (on_failure) on_failure();
      return;
    }
    stop();
  }

  void stop() {
    loop.abandon();
    server.reset();
    try {
      if (broker->replica_manager) broker->replica_manager->close();
    } catch (const Error& fault) {
      log::error("the engine could not close its logs, so its next start will check them: {}", fault.what());
    }
  }
};

Engine::Engine(const Properties& properties, std::function<void()> on_failure)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.loop.spawn(state.start(checked_settings(properties)));
  allow_all_descriptors();
  std::future<void> started = state.started.get_future();
  state.thread = std::thread{[&state, on_failure = std::move(on_failure)] { state.run(on_failure); }};
  try {
    started.get();
  } catch (...) {
    state.thread.join();
    throw;
  }
}

Engine::~Engine() {
  state_->loop.spawn(state_->leave());
  state_->thread.join();
}

const std::vector<Address>& Engine::addresses() const { return state_->addresses; }

bool Engine::is_broker() const { return state_->broker->metadata.settings().cluster.is_broker; }

bool Engine::is_ready() const { return state_->is_ready; }

std::optional<Stats> Engine::stats() const {
  const auto task = std::make_shared<std::packaged_task<Stats()>>(
      [state = state_.get()] { return gather_stats(*state->broker, state->server->connection_count()); });
  std::future<Stats> stats = task->get_future();
  state_->loop.post([task] { (*task)(); });
  if (stats.wait_for(Duration{2000}) != std::future_status::ready) return std::nullopt;
  try {
    return stats.get();
  } catch (const DiskError&) {
    return std::nullopt;
  }
}

}  // namespace twinlog::engine
