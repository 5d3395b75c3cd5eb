#include "engine/cluster/control_plane.h"

#include <random>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/cluster/active_controller.h"
#include "engine/cluster/zookeeper.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration long_poll{500};
constexpr Duration pause_after_failure{100};
constexpr Duration longest_time_unread{5000};  // An election takes less.
constexpr int heartbeats_in_a_session = 4;

BrokerEpoch random_broker_epoch() {
  std::random_device random;
  return BrokerEpoch{std::uniform_int_distribution<std::int64_t>{}(random)};
}

std::string name_of(const std::optional<ListenerSettings>& listener) {
  return listener ? listener->name : "";
}

std::unique_ptr<MetadataStore> zookeeper_store(const Settings& settings) {
  if (settings.cluster.zookeeper.empty()) return nullptr;
  const BrokerConfig config = resolve_broker({.started_with = &settings.properties});
  return open_zookeeper_store(settings.cluster, config.cluster.zookeeper_session_timeout);
}

}  // namespace

ControlPlane::ControlPlane(const Settings& settings, NodeDirectories& directories, const Security& security)
    : settings_(settings),
      directories_(&directories),
      broker_epoch_(random_broker_epoch()),
      brokers_(settings.node_id, name_of(settings.cluster.to_brokers), security.to_brokers),
      controllers_({directories.disk(), directories.paths().front(), settings.cluster.voters},
                   {settings.node_id, name_of(settings.cluster.to_controllers), security.to_controllers}),
      quorum_(settings_, directories, controllers_, broker_epoch_),
      zookeeper_(zookeeper_store(settings)),
      store_(zookeeper_ ? zookeeper_.get() : &quorum_),
      metadata_(settings, *store_, std::bind_front(&ControlPlane::accept, this)) {
  metadata_.expect_entry(directories.seen_entry());
}

void ControlPlane::accept(const ClusterCreated& created) {
  if (metadata_.loaded() && created.recoveries != metadata_.image().cluster().recoveries)
    throw FatalError("the controllers have been recovered from a lost majority: start this node again");
  if (created.recoveries < directories_->last_run().recoveries && !settings_.cluster.is_standalone())
    throw FatalError(
        "these controllers hold the metadata from before the cluster's recovery: start the recovered one "
        "first");
  try {
    directories_->join(created.identity);
  } catch (const Error& refusal) {
    throw FatalError("{}", refusal.what());
  }
}

Task<> ControlPlane::start() {
  if (!quorum_.has_copy() && !zookeeper_ && directories_->disk().exists(directories_->metadata_file())) {
    throw Error(
        "{} holds a cluster's metadata: add controller to process.roles, and this node to "
        "controller.quorum.voters",
        directories_->metadata_file().string());
  }
  if (quorum_.has_copy()) co_await quorum_.start(metadata_.config().cluster.session_timeout);
  while (!metadata_.loaded()) co_await catch_up(pause_after_failure);
  if (settings_.cluster.is_standalone()) co_return;
  if (zookeeper_) sessions_.track_only(settings_.node_id);
  tasks_.spawn(follow());
  tasks_.spawn(send_heartbeats());
  if (quorum_.has_copy() || zookeeper_) tasks_.spawn(run_active_controller(metadata_, *store_, sessions_));
  if (quorum_.has_copy()) tasks_.spawn(record_own_address());
}

void ControlPlane::report(LeaderlessLogs logs) {
  leaderless_logs_ = std::move(logs);
  sessions_.track_all(steady_now());
}

Task<> ControlPlane::stop() {
  if (quorum_.has_copy()) co_await quorum_.stop();
}

bool ControlPlane::reaches_metadata() const {
  return settings_.cluster.is_standalone() || steady_now() - last_read_ < longest_time_unread;
}

const char* ControlPlane::majority_advice() const {
  if (zookeeper_ || reaches_metadata()) return "";
  return ". Most controllers must run; if they are lost, see --recover in `twinlog broker --help`";
}

bool ControlPlane::needs_a_controller() const {
  return !quorum_.is_in_quorum() && quorum_.next_controller().known();
}

void ControlPlane::learn_controllers() {
  try {
    if (metadata_.loaded()) controllers_.book().learn(metadata_.image().controllers());
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    log::warning("cannot store the controllers' addresses: {}", fault.what());
  }
}

Task<> ControlPlane::catch_up(Duration wait) {
  const std::string subject = fmt::format("metadata on {}", directories_->paths().front().string());
  try {
    if (zookeeper_ && !is_zookeeper_bootstrapped_) co_await bootstrap_zookeeper(*zookeeper_, *directories_);
    is_zookeeper_bootstrapped_ = true;
    co_await metadata_.catch_up(wait);
    last_read_ = steady_now();
    learn_controllers();
    log::resolved(subject, "the cluster's metadata can be read");
    co_return;
  } catch (const Error& fault) {
    const char* advice = metadata_.loaded() ? majority_advice() : "";
    log::trouble(subject, fmt::format("the cluster's metadata cannot be read: {}{}", fault.what(), advice),
                 fmt::format("unreadable{}", advice));
  }
  co_await io::sleep_for(pause_after_failure);
}

Task<> ControlPlane::follow() {
  while (true) co_await catch_up(long_poll);
}

Task<> ControlPlane::send_heartbeats() {
  const ClusterConfig& config = metadata_.config().cluster;
  const MetadataImage& image = metadata_.image();
  for (Duration pause{0};;
       pause = std::min(config.heartbeat_interval, config.session_timeout / heartbeats_in_a_session)) {
    co_await io::sleep_for(pause);
    // A broker sends heartbeats only after registering, so that a duplicate node.id cannot keep a session
    // alive.
    if (!quorum_.has_copy() && !leaderless_logs_) continue;
    NodeHeartbeatRequest heartbeat{directories_->identity(), settings_.node_id, broker_epoch_,
                                   metadata_.offset()};
    if (leaderless_logs_) heartbeat.logs = leaderless_logs_();
    sessions_.note(heartbeat, steady_now());
    Replicas listeners = controllers_.book().ids();
    for (const auto& [id, broker] : image.brokers()) {
      if (zookeeper_ && broker.state != BrokerState::stopped) listeners.push_back(id);
    }
    for (const BrokerId id : listeners) {
      if (id != settings_.node_id && heartbeats_in_flight_.insert(id).second)
        tasks_.spawn(send_heartbeat(id, heartbeat));
    }
  }
}

Task<> ControlPlane::send_heartbeat(BrokerId to, NodeHeartbeatRequest heartbeat) {
  try {
    if (zookeeper_) {
      const Address address = brokers_.address_of(to, metadata_.image());
      co_await brokers_.call(address, heartbeat);
    } else {
      co_await controllers_.call(to, heartbeat);
    }
  } catch (const Error& fault) {
    log::debug("a heartbeat did not reach node {}: {}", to.value, fault.what());
  }
  heartbeats_in_flight_.erase(to);
}

Task<ApiError> ControlPlane::record_controller(BrokerId id, std::optional<Address> address) {
  const Metadata::Decide record = [&](const Controller& controller) {
    const auto& all = controller.image().controllers();
    const std::optional<Address> now = all.contains(id) ? std::optional{all.at(id)} : std::nullopt;
    return now == address ? Decision{} : Decision{.records = {ControllerChanged{id, address}}};
  };
  const ApiError outcome = co_await metadata_.change(record);
  learn_controllers();
  co_return outcome;
}

Task<> ControlPlane::record_own_address() {
  for (ApiError outcome{ErrorCode::request_timed_out}; outcome.error == ErrorCode::request_timed_out;)
    outcome = co_await record_controller(settings_.node_id, settings_.cluster.voters.at(settings_.node_id));
}

Task<JoinQuorumResponse> ControlPlane::add_controller(const JoinQuorumRequest& request) {
  co_await metadata_.catch_up();
  const MetadataImage& image = metadata_.image();
  const Instant since = steady_now() - metadata_.config().cluster.session_timeout;
  if (image.controllers().contains(request.node) && started_ > since)
    throw Error("it has only just started, and cannot tell yet whether node {} is running",
                request.node.value);
  JoinQuorumResponse response;
  if (request.node == settings_.node_id ||
      sessions_.has_other_incarnation(request.node, request.epoch, since) ||
      (image.is_active(request.node) && !image.is_active(request.node, request.epoch))) {
    response.outcome = {ErrorCode::duplicate_broker_registration,
                        fmt::format("node.id {} is in use by a node that is running", request.node.value)};
    co_return response;
  }
  response.outcome = co_await record_controller(request.node, request.address);
  if (!response.outcome.ok()) co_return response;
  response.members = co_await quorum_.add_voter(request.node);
  sessions_.note({.node = request.node, .epoch = request.epoch},
                 steady_now());  // Its heartbeats start later.
  response.cluster = directories_->identity();
  for (const auto& [id, address] : metadata_.image().controllers())
    response.controllers.push_back({id, address});
  co_return response;
}

Task<ApiError> ControlPlane::remove_controller(BrokerId id) {
  const std::vector<Voter> voters = co_await quorum_.voters();
  const auto voter = std::ranges::find(voters, id, &Voter::node);
  if (voter == voters.end() && !metadata_.image().controllers().contains(id))
    co_return ApiError{ErrorCode::voter_not_found, fmt::format("Node {} is no controller.", id.value)};
  const Replicas working = co_await quorum_.working_members();
  int staying = 0;
  int running = 0;
  for (const Voter& each : voters) {
    if (each.node == id || !each.votes) continue;
    ++staying;
    running += has(working, each.node) ? 1 : 0;
  }
  if (running * 2 <= staying) {
    co_return ApiError{ErrorCode::invalid_request,
                       fmt::format("Only {} of the {} other controllers are running, which is no majority.",
                                   running, staying)};
  }
  if (voter != voters.end()) co_await quorum_.remove_voter(*voter);
  co_return co_await record_controller(id, std::nullopt);
}

}  // namespace twinlog::engine
