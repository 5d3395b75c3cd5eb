#include "engine/engine.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <thread>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/pulse.h"
#include "engine/api/handlers.h"
#include "engine/metadata/restart.h"
#include "engine/metadata/standalone.h"
#include "engine/partition/partitions.h"
#include "engine/server/server.h"
#include "engine/settings/layers.h"

namespace twinlog::engine {
namespace {

Settings checked_settings(const Properties& properties) {
  std::vector<KeyProblem> errors;
  Settings settings = read_settings(properties, errors);
  throw_first(errors);
  return settings;
}

// Every segment and connection holds a descriptor, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Task<> begin_leadership(Metadata& metadata) {
  const Metadata::Decide raise = [&](const Controller& /*controller*/) {
    return raise_leader_epochs(metadata.image());
  };
  const Outcome raised = co_await metadata.change(raise);
  // A full disk must not keep the engine from serving reads.
  if (!raised.ok())
    log::warning("leader epochs stay as they were, so readers cannot tell if a log lost its tail");
}

void log_topic_change(const Topic* before, const Topic* after) {
  if (after == nullptr) {
    log::info("topic {} has been deleted", before->name);
  } else if (before == nullptr || before->partitions.size() != after->partitions.size()) {
    log::info("topic {} now has {} partition(s)", after->name, after->partitions.size());
  }
}

Stats stats_of(const Broker& broker, const Server& server) {
  Stats stats{.connections = server.connection_count()};
  for (const auto& [name, partition] : broker.partitions->all()) {
    const PartitionTraffic& traffic = partition->traffic();
    stats.partitions.push_back({name, partition->loaded(), partition->size(), partition->start_offset(),
                                partition->high_watermark(), traffic.records_in, traffic.bytes_in,
                                traffic.bytes_out});
    stats.refusing_writes += partition->refuses_writes() ? 1 : 0;
  }
  for (const auto& [name, topic] : broker.metadata.image().topics()) {
    stats.under_replicated += std::ranges::count_if(topic.partitions, [](const Placement& place) {
      return place.in_sync.size() < place.replicas.size();
    });
  }
  for (const DataDirectory& directory : broker.partitions->directories()) {
    const DiskSpace space = broker.partitions->disk().space(directory.path());
    stats.directories.push_back({directory.path(), space.total_bytes, space.usable_bytes});
  }
  for (const auto& [key, count] : broker.request_counts)
    stats.requests[std::string{find_handler(key)->api.name}] = count;
  return stats;
}

}  // namespace

Validation validate(const Properties& properties) {
  Validation validation;
  const Settings settings = read_settings(properties, validation.errors);
  for (const ListenerSettings& listener : settings.listeners) {
    read_listener_security(listener, settings.properties, validation.errors);
  }
  validation.ignored_keys = settings.ignored_keys;
  return validation;
}

// The members are destroyed from the last to the first, which is the order that io::Loop asks for.
struct Engine::State {
  io::Loop loop;
  std::unique_ptr<Metadata> metadata;
  std::optional<Broker> broker;
  std::optional<Server> server;

  std::vector<Address> addresses;
  std::promise<void> started;
  bool serving = false;
  std::thread thread;

  Task<> start(Settings settings) {
    // The ports come first, so that a taken one leaves no folder behind.
    server.emplace(loop, settings);
    addresses = server->advertised();

    const std::vector<std::string> names =
        resolve_broker({.started_with = &settings.properties}).storage.log_dirs;
    std::vector<DataDirectory> directories =
        DataDirectory::open_all(system_disk(), {names.begin(), names.end()});
    std::vector<Path> folders;
    folders.reserve(directories.size());
    for (const DataDirectory& directory : directories) folders.push_back(directory.path());
    metadata = open_standalone(system_disk(), folders, settings);
    co_await begin_leadership(*metadata);
    metadata->subscribe(log_topic_change);
    broker.emplace(*metadata, system_disk(), std::move(directories));
    co_await broker->start();

    server->serve(*broker);
    announce(settings, folders);
    io::spawn(io::keep_pulse("engine"));
    serving = true;
    started.set_value();
  }

  void announce(const Settings& settings, const std::vector<Path>& folders) const {
    if (!settings.ignored_keys.empty()) {
      log::warning("these broker keys have no effect: {}", fmt::join(settings.ignored_keys, ", "));
    }
    std::vector<std::string> listeners;
    listeners.reserve(addresses.size());
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      listeners.push_back(settings.listeners[i].name + "://" + to_string(addresses[i]));
    }
    const std::vector<std::string> paths{folders.begin(), folders.end()};
    log::info("broker {} of cluster {} is serving on {}, with its data in {}", settings.node_id.value,
              metadata->cluster_id(), fmt::join(listeners, ", "), fmt::join(paths, ", "));
  }

  // After a failure the logs are not marked clean, so that the next start checks them.
  void run(const std::function<void()>& on_failure) {
    try {
      loop.run();
    } catch (const std::exception& fault) {
      loop.abandon();
      server.reset();
      if (!serving) {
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
      broker->close();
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
  state_->loop.stop();
  state_->thread.join();
}

const std::vector<Address>& Engine::addresses() const { return state_->addresses; }

std::optional<Stats> Engine::stats() const {
  const auto task = std::make_shared<std::packaged_task<Stats()>>(
      [state = state_.get()] { return stats_of(*state->broker, *state->server); });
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
