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

BrokerEpoch random_run() {
  std::random_device random;
  return BrokerEpoch{std::uniform_int_distribution<std::int64_t>{}(random)};
}

std::string name_of(const std::optional<ListenerSettings>& listener) {
  return listener ? listener->name : "";
}

std::unique_ptr<MetadataStore> zookeeper_store(const Settings& settings) {
  if (settings.cluster.zookeeper.empty()) return nullptr;
  const BrokerConfig config = resolve_broker({.started_with = &settings.properties});
  return store_on(zookeeper_shelf(settings.cluster, config.cluster.zookeeper_session_timeout));
}

}  // namespace

ControlPlane::ControlPlane(const Settings& settings, NodeFolders& folders, const Security& security)
    : settings_(settings),
      folders_(&folders),
      run_(random_run()),
      brokers_(settings.node_id, name_of(settings.cluster.to_brokers), security.to_brokers),
      controllers_({folders.disk(), folders.paths().front(), settings.cluster.voters},
                   {settings.node_id, name_of(settings.cluster.to_controllers), security.to_controllers}),
      quorum_(settings.cluster.is_controller || settings.cluster.is_standalone()
                  ? std::make_unique<Quorum>(settings_, folders, controllers_, run_)
                  : nullptr),
      zookeeper_(zookeeper_store(settings)),
      store_(settings.node_id, quorum_ ? quorum_.get() : zookeeper_.get(), controllers_, folders),
      metadata_(settings, store_, std::bind_front(&ControlPlane::accept, this)) {}

void ControlPlane::accept(const ClusterFounded& founding) {
  if (metadata_.loaded() && founding.recoveries != metadata_.image().founding().recoveries)
    throw Fatal("the controllers have been recovered from a lost majority: start this node again");
  if (founding.recoveries < folders_->last_run().recoveries && !settings_.cluster.is_standalone())
    throw Fatal(
        "these controllers hold the metadata from before the cluster's recovery: start the recovered one "
        "first");
  try {
    folders_->join(founding.identity);
  } catch (const Error& refusal) {
    throw Fatal("{}", refusal.what());
  }
}

Task<> ControlPlane::start() {
  if (!quorum_ && !zookeeper_ && folders_->disk().exists(folders_->metadata_file())) {
    throw Error(
        "{} holds a cluster's metadata: add controller to process.roles, and this node to "
        "controller.quorum.voters",
        folders_->metadata_file().string());
  }
  if (quorum_) co_await quorum_->start(metadata_.config().cluster.session_timeout);
  while (!metadata_.loaded()) co_await catch_up(pause_after_failure);
  if (settings_.cluster.is_standalone()) co_return;
  if (zookeeper_) sessions_.hear_only(settings_.node_id);
  io::spawn(follow());
  io::spawn(keep_beating());
  if (quorum_ || zookeeper_) io::spawn(watch_over_brokers(metadata_, store_, sessions_));
  if (quorum_) io::spawn(record_own_address());
}

void ControlPlane::report(LeaderlessLogs logs) {
  leaderless_logs_ = std::move(logs);
  sessions_.hear_all(steady_now());
}

Task<> ControlPlane::stop() {
  if (quorum_) co_await quorum_->stop();
}

bool ControlPlane::reaches_metadata() const {
  return settings_.cluster.is_standalone() || steady_now() - last_read_ < longest_time_unread;
}

const char* ControlPlane::majority_advice() const {
  if (zookeeper_ || reaches_metadata()) return "";
  return ". Most controllers must run; if they are lost, see --recover in `twinlog broker --help`";
}

bool ControlPlane::needs_a_controller() const {
  return !(quorum_ && quorum_->is_seated()) && store_.chosen().known();
}

void ControlPlane::learn_controllers() {
  try {
    if (metadata_.loaded()) controllers_.book().learn(metadata_.image().controllers());
  } catch (const DiskError& fault) {
    log::warning("cannot note the controllers' addresses: {}", fault.what());
  }
}

Task<> ControlPlane::catch_up(Duration wait) {
  const std::string subject = fmt::format("metadata on {}", folders_->paths().front().string());
  try {
    if (zookeeper_ && !has_settled_in_) co_await settle_in(*zookeeper_, *folders_);
    has_settled_in_ = true;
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

Task<> ControlPlane::keep_beating() {
  const ClusterConfig& config = metadata_.config().cluster;
  const Image& image = metadata_.image();
  for (Duration pause{0};;
       pause = std::min(config.heartbeat_interval, config.session_timeout / heartbeats_in_a_session)) {
    co_await io::sleep_for(pause);
    // A broker speaks once it has registered, so that one with another's id is never taken for that one.
    if (!quorum_ && !leaderless_logs_) continue;
    NodeHeartbeatRequest heartbeat{folders_->identity(), settings_.node_id, run_, metadata_.position()};
    if (leaderless_logs_) heartbeat.logs = leaderless_logs_();
    sessions_.note(heartbeat, steady_now());
    Replicas listeners = controllers_.book().ids();
    for (const auto& [id, broker] : image.brokers()) {
      if (zookeeper_ && broker.state != BrokerState::stopped) listeners.push_back(id);
    }
    for (const BrokerId id : listeners) {
      if (id != settings_.node_id && being_told_.insert(id).second) io::spawn(beat(id, heartbeat));
    }
  }
}

Task<> ControlPlane::beat(BrokerId to, NodeHeartbeatRequest heartbeat) {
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
  being_told_.erase(to);
}

Task<Outcome> ControlPlane::record_controller(BrokerId id, std::optional<Address> address) {
  const Metadata::Decide record = [&](const Controller& controller) {
    const auto& all = controller.image().controllers();
    const std::optional<Address> now = all.contains(id) ? std::optional{all.at(id)} : std::nullopt;
    return now == address ? Decision{} : Decision{.records = {ControllerChanged{id, address}}};
  };
  const Outcome outcome = co_await metadata_.change(record);
  learn_controllers();
  co_return outcome;
}

Task<> ControlPlane::record_own_address() {
  for (Outcome outcome{ErrorCode::request_timed_out}; outcome.error == ErrorCode::request_timed_out;)
    outcome = co_await record_controller(settings_.node_id, settings_.cluster.voters.at(settings_.node_id));
}

Task<JoinQuorumResponse> ControlPlane::admit_controller(const JoinQuorumRequest& request) {
  co_await metadata_.catch_up();
  const Image& image = metadata_.image();
  const Instant since = steady_now() - metadata_.config().cluster.session_timeout;
  if (image.controllers().contains(request.node) && started_ > since)
    throw Error("it has only just started, and cannot tell yet whether node {} is running",
                request.node.value);
  JoinQuorumResponse response;
  if (request.node == settings_.node_id || sessions_.has_other_run(request.node, request.epoch, since) ||
      (image.is_active(request.node) && !image.is_active(request.node, request.epoch))) {
    response.outcome = {ErrorCode::duplicate_broker_registration,
                        fmt::format("node.id {} is in use by a node that is running", request.node.value)};
    co_return response;
  }
  response.outcome = co_await record_controller(request.node, request.address);
  if (!response.outcome.ok()) co_return response;
  response.members = co_await quorum_->admit(request.node);
  sessions_.note({.node = request.node, .epoch = request.epoch}, steady_now());  // It speaks only later.
  response.cluster = folders_->identity();
  for (const auto& [id, address] : metadata_.image().controllers())
    response.controllers.push_back({id, address});
  co_return response;
}

Task<Outcome> ControlPlane::dismiss_controller(BrokerId id) {
  const std::vector<Seat> seats = co_await quorum_->seats();
  const auto seat = std::ranges::find(seats, id, &Seat::node);
  if (seat == seats.end() && !metadata_.image().controllers().contains(id))
    co_return Outcome{ErrorCode::voter_not_found, fmt::format("Node {} is no controller.", id.value)};
  const Replicas working = co_await quorum_->working_members();
  int staying = 0;
  int running = 0;
  for (const Seat& each : seats) {
    if (each.node == id || !each.votes) continue;
    ++staying;
    running += has(working, each.node) ? 1 : 0;
  }
  if (running * 2 <= staying) {
    co_return Outcome{ErrorCode::invalid_request,
                      fmt::format("Only {} of the {} other controllers are running, which is no majority.",
                                  running, staying)};
  }
  if (seat != seats.end()) co_await quorum_->dismiss(*seat);
  co_return co_await record_controller(id, std::nullopt);
}

}  // namespace twinlog::engine
