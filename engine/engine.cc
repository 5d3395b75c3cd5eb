#include "engine/engine.h"

#include <sys/resource.h>

#include <future>
#include <thread>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/cluster/quorum_recovery.h"
#include "engine/gather_stats.h"
#include "engine/node.h"

namespace twinlog::engine {
namespace {

Settings checked_settings(const Properties& properties) {
  std::vector<Problem> errors;
  Settings settings = read_settings(properties, errors);
  server::throw_first(errors);
  return settings;
}

// Connections and cached segments hold descriptors, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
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
  const std::vector<DataDirectory> locked = open_directories(system_disk(), settings);
  NodeDirectories directories = directories_of(system_disk(), locked, settings);
  return recover_quorum(directories, settings.node_id);
}

// The members are destroyed from the last to the first, which is the order that io::Loop asks for.
struct Engine::State {
  io::Loop loop;
  Node node{loop, system_disk()};
  std::promise<void> started;
  bool has_started = false;
  std::thread thread;

  void let_owner_go_on() {
    if (!std::exchange(has_started, true)) started.set_value();
  }

  // After a failure the logs are not marked clean, so that the next start checks them.
  void run(const std::function<void()>& on_failure) {
    try {
      loop.run();
    } catch (const std::exception& fault) {
      loop.abandon();
      node.disconnect();
      if (!has_started) {
        started.set_exception(std::current_exception());
        return;
      }
      log::error("the engine has stopped: {}", fault.what());
      if (on_failure) on_failure();
      return;
    }
    loop.abandon();
    node.close();
  }
};

Engine::Engine(const Properties& properties, std::function<void()> on_failure)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.loop.spawn(state.node.start(checked_settings(properties), [&state] { state.let_owner_go_on(); }));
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
  state_->loop.spawn(state_->node.leave());
  state_->thread.join();
}

const std::vector<Address>& Engine::addresses() const { return state_->node.addresses(); }

bool Engine::is_broker() const { return state_->node.broker().metadata.settings().cluster.is_broker; }

bool Engine::is_ready() const { return state_->node.is_ready(); }

std::optional<Stats> Engine::stats() const {
  const auto task = std::make_shared<std::packaged_task<Stats()>>(
      [&node = state_->node] { return gather_stats(node.broker(), node.connection_count()); });
  std::future<Stats> stats = task->get_future();
  state_->loop.post([task] { (*task)(); });
  if (stats.wait_for(Duration{2000}) != std::future_status::ready) return std::nullopt;
  try {
    return stats.get();
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::disk)) throw;
    return std::nullopt;
  }
}

}  // namespace twinlog::engine
