#include "engine/node.h"

#include <fmt/format.h>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/watchdog.h"
#include "common/security/scram.h"
#include "engine/api/handlers.h"
#include "engine/replica/replica_manager.h"
#include "engine/settings/layers.h"

namespace twinlog::engine {
namespace {

constexpr Duration longest_handover{3000};
// Clients that were waiting are told where to go before their connections close.
constexpr Duration time_for_last_responses{50};

void log_topic_change(const Topic* before, const Topic* after) {
  if (after == nullptr) {
    log::info("topic {} has been deleted", before->name);
  } else if (before == nullptr || before->partitions.size() != after->partitions.size()) {
    log::info("topic {} now has {} partition(s)", after->name, after->partitions.size());
  }
}

std::optional<security::ScramCredential> find_credential(const MetadataImage* image,
                                                         security::Mechanism mechanism,
                                                         const std::string& user) {
  const auto stored = image->credentials().find({user, scram_number(mechanism).value()});
  if (stored == image->credentials().end()) return std::nullopt;
  const ScramKeys& keys = stored->second;
  return security::ScramCredential{keys.salt, keys.iterations, keys.stored_key, keys.server_key};
}

Task<> stop_after(Duration time) {
  co_await io::sleep_for(time);
  io::Loop::current().stop();
}

}  // namespace

ControlPlane::Security read_cluster_security(const Settings& settings, std::vector<Problem>& errors) {
  const ClusterSettings& cluster = settings.cluster;
  ControlPlane::Security security;
  if (cluster.to_brokers)
    security.to_brokers = server::read_peer_security(*cluster.to_brokers, settings.properties, errors);
  if (cluster.to_controllers)
    security.to_controllers =
        server::read_peer_security(*cluster.to_controllers, settings.properties, errors);
  return security;
}

std::vector<DataDirectory> open_directories(Disk& disk, const Settings& settings) {
  const std::vector<std::string> names =
      resolve_broker({.started_with = &settings.properties}).storage.log_dirs;
  return DataDirectory::open_all(disk, {names.begin(), names.end()});
}

NodeDirectories directories_of(Disk& disk, const std::vector<DataDirectory>& locked,
                               const Settings& settings) {
  std::vector<Path> paths;
  paths.reserve(locked.size());
  for (const DataDirectory& directory : locked) paths.push_back(directory.path());
  return {disk, std::move(paths), settings};
}

Task<> Node::start(Settings settings, std::function<void()> on_started) {
  std::vector<Problem> problems;
  const ControlPlane::Security security = read_cluster_security(settings, problems);
  if (!settings.cluster.is_alone()) server::throw_first(problems);
  for (const Problem& problem : problems)
    log::warning("before other nodes join, correct {}: {}", problem.key, problem.message);
  // The ports come first, so that a taken one leaves no directory behind.
  server_.emplace(*loop_, settings.listeners, settings.properties);
  addresses_ = server_->advertised();
  locked_ = open_directories(*disk_, settings);
  directories_ = directories_of(*disk_, locked_, settings);
  broker_.emplace(control_.emplace(settings, *directories_, security));
  serve(settings, true);
  tasks_.spawn(io::feed_watchdog("engine"));
  if (!settings.cluster.is_alone() || control_->quorum()->quorum_status().stage == QuorumStage::formed)
    on_started();
  co_await control_->start();
  control_->metadata().subscribe(log_topic_change);
  std::vector<BrokerRegistration::Listener> listeners;
  for (std::size_t i = 0; i < addresses_.size() && !settings.listeners[i].of_controller; ++i)
    listeners.push_back({settings.listeners[i].name, addresses_[i]});
  if (settings.cluster.is_broker) co_await broker_->start(std::move(locked_), std::move(listeners));
  serve(settings, false);
  announce(settings);
  is_ready_ = true;
  on_started();
}

void Node::serve(const Settings& settings, bool controller_listeners) {
  const Metadata& metadata = broker_->metadata;
  const std::optional<ListenerSettings>& among_brokers = settings.cluster.to_brokers;
  for (std::size_t index = 0; index < settings.listeners.size(); ++index) {
    const ListenerSettings& listener = settings.listeners[index];
    if (listener.of_controller != controller_listeners) continue;
    unsigned roles = listener.of_controller ? ListenerRole::controllers : ListenerRole::clients;
    if (among_brokers && among_brokers->name == listener.name) roles |= ListenerRole::brokers;
    server_->serve(index, metadata.config().network, std::bind_front(&find_credential, &metadata.image()),
                   std::bind_front(&make_request_handler, std::ref(*broker_), roles));
  }
}

Task<> Node::leave() {
  tasks_.spawn(stop_after(longest_handover));
  if (control_->quorum() != nullptr) control_->quorum()->begin_stop();
  if (broker_->replica_manager) co_await broker_->replica_manager->leave();
  if (control_->metadata().image().brokers().size() > 1) co_await io::sleep_for(time_for_last_responses);
  co_await control_->stop();
  loop_->stop();
}

void Node::announce(const Settings& settings) const {
  if (!settings.ignored_keys.empty()) {
    log::warning("these broker keys have no effect: {}", fmt::join(settings.ignored_keys, ", "));
  }
  std::vector<std::string> listeners;
  listeners.reserve(addresses_.size());
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    listeners.push_back(settings.listeners[i].name + "://" + to_string(addresses_[i]));
  }
  const std::vector<std::string> paths{directories_->paths().begin(), directories_->paths().end()};
  log::info("{} {} of cluster {} is serving on {}, with its data in {}",
            settings.cluster.is_broker ? "broker" : "controller", settings.node_id.value,
            broker_->metadata.cluster_id(), fmt::join(listeners, ", "), fmt::join(paths, ", "));
}

void Node::disconnect() {
  server_.reset();
  is_ready_ = false;
}

void Node::close() {
  disconnect();
  try {
    if (broker_->replica_manager) broker_->replica_manager->close();
  } catch (const Error& fault) {
    log::error("the engine could not close its logs, so its next start will check them: {}", fault.what());
  }
}

}  // namespace twinlog::engine
