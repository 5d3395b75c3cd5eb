#include "engine/replica/replica_manager.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/replica/isr.h"
#include "engine/replica/stale_metadata.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration pause_between_registrations{250};
constexpr Duration internal_topic_check{1000};
constexpr Duration time_to_grow{5000};

}  // namespace

ReplicaManager::ReplicaManager(Metadata& metadata, NodeDirectories& directories, Partitions& partitions,
                               NodeClient& brokers, BrokerEpoch broker_epoch)
    : metadata_(&metadata),
      directories_(&directories),
      partitions_(&partitions),
      broker_epoch_(broker_epoch),
      last_run_(directories.last_run()),
      fetch_handler_(metadata, partitions, caught_up_),
      fetchers_(metadata, partitions, brokers, broker_epoch) {
  const MetadataImage& image = metadata.image();
  const bool is_standalone = metadata.settings().cluster.is_standalone();
  if (is_standalone && image.brokers().size() > 1) {
    throw Error("{} belongs to a cluster of {} brokers: set controller.quorum.voters as it was",
                directories.paths().front().string(), image.brokers().size());
  }
  apply_all_topics();
  partitions.finish_opening();
  metadata.subscribe(std::bind_front(&ReplicaManager::apply_topic, this));
}

bool ReplicaManager::is_registered() const {
  const BrokerRegistration* own = metadata_->image().find_broker(metadata_->node_id());
  return serves_unregistered_ || (own != nullptr && own->epoch == broker_epoch_);
}

void ReplicaManager::apply_topic(const Topic* before, const Topic* after) {
  if (after == nullptr) {
    for (std::int32_t index = 0; before->has_partition(index); ++index)
      partitions_->remove({before->name, index});
    return;
  }
  const BrokerId self = metadata_->node_id();
  PartitionSpec spec{
      {after->name}, after->id, metadata_->config_of(*after), is_registered() ? self : BrokerId{}};
  const std::set<std::int32_t> as_leader = after->throttled("leader.replication.throttled.replicas", self);
  const std::set<std::int32_t> as_follower =
      after->throttled("follower.replication.throttled.replicas", self);
  for (std::int32_t& index = spec.name.partition; after->has_partition(index); ++index) {
    spec.registration = after->at(index);
    spec.adopts = after->adopts;
    spec.must_have_log =
        !has_started_ && (has(spec.registration.isr, self) || has(spec.registration.eligible, self));
    spec.leader_throttled = as_leader.contains(index);
    spec.follower_throttled = as_follower.contains(index);
    if (has(spec.registration.replicas, self)) {
      partitions_->open(spec);
    } else {
      partitions_->remove(spec.name);
    }
  }
}

void ReplicaManager::apply_all_topics() {
  for (const auto& [name, topic] : metadata_->image().topics()) apply_topic(nullptr, &topic);
}

// Without this file the next start assumes an unclean shutdown, which is safe.
void ReplicaManager::note_run(bool closed) {
  try {
    directories_->note_run(broker_epoch_, metadata_->image().cluster().recoveries, closed);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::disk)) throw;
    log::warning("cannot write twinlog.run: {}", fault.what());
  }
}

Task<> ReplicaManager::register_broker(BrokerRegistration registration) {
  const Metadata::Decide decide = [&](const Controller& controller) {
    return controller.register_broker(registration, last_run_.epoch, last_run_.intact);
  };
  const std::string subject = "registering " + directories_->paths().front().string();
  std::optional<Instant> refused_since;
  while (true) {
    const ApiError outcome = co_await metadata_->change(decide);
    if (outcome.ok()) break;
    // A node that is alone must serve reads on a full disk, and let retention make room.
    if (!has_started_ && outcome.error == ErrorCode::kafka_storage_error && metadata_->is_alone()) {
      log::warning("leader epochs stay as they were, so consumers cannot detect a log truncation");
      serves_unregistered_ = true;
      co_return;
    }
    // The duplicate may be this node's previous run, on a lost disk, which a new controller has yet to fence.
    if (outcome.error != ErrorCode::duplicate_broker_registration) {
      refused_since.reset();
    } else if (!refused_since) {
      refused_since = steady_now();
    } else if (steady_now() - *refused_since > 2 * metadata_->config().cluster.session_timeout +
                                                   metadata_->config().cluster.zookeeper_session_timeout) {
      throw FatalError("{}: give this node its own", outcome.message.value_or(""));
    }
    log::trouble(subject, fmt::format("this broker cannot register yet: {}", outcome.message.value_or("")));
    co_await io::sleep_for(pause_between_registrations);
  }
  serves_unregistered_ = false;
  log::resolved(subject, "this broker has registered");
}

Task<> ReplicaManager::start(std::vector<BrokerRegistration::Listener> listeners) {
  co_await partitions_->recover();
  last_run_.intact &= !partitions_->has_lost_records();
  note_run(false);
  co_await repair_stale_metadata(*metadata_, *partitions_);
  tasks_.spawn(keep_recording_applied_entries(*metadata_, *directories_));
  const BrokerRegistration registration{metadata_->node_id(), broker_epoch_, BrokerState::active,
                                        metadata_->config().rack, std::move(listeners)};
  co_await register_broker(registration);
  has_started_ = true;
  apply_all_topics();
  partitions_->start_maintenance();
  tasks_.spawn(keep_repairing_leader_epochs(*metadata_, *partitions_));
  if (metadata_->settings().cluster.is_standalone()) co_return;
  if (serves_unregistered_) tasks_.spawn(register_broker(registration));
  tasks_.spawn(follow_metadata());
  tasks_.spawn(maintain_isr(*metadata_, *partitions_, caught_up_));
  tasks_.spawn(maintain_internal_topics());
}

Task<> ReplicaManager::follow_metadata() {
  while (is_registered()) {
    fetchers_.regroup();
    fetch_handler_.note_new_metadata();
    co_await metadata_->changed().wait();
  }
  throw FatalError(
      "another node has taken node.id {}, or this one has been unregistered, while it was unreachable",
      metadata_->node_id().value);
}

Task<> ReplicaManager::maintain_internal_topics() {
  const MetadataImage& image = metadata_->image();
  const Metadata::Decide grow = &Controller::grow_internal_topics;
  const std::string subject = "internal topics on " + directories_->paths().front().string();
  for (Instant last_fully_replicated = steady_now();;) {
    co_await io::sleep_for(internal_topic_check);
    const auto first =
        std::ranges::find_if(image.brokers(), [](const auto& each) { return each.second.is_active(); });
    if (first != image.brokers().end() && first->first == metadata_->node_id())
      co_await metadata_->change_if_due(grow);
    if (serves_unregistered_) continue;
    const std::vector<LowReplicationTopic> thin = thin_internal_topics(image);
    for (const std::string_view name : {offsets_topic, transactions_topic}) {
      const auto found = std::ranges::find(thin, name, &LowReplicationTopic::name);
      if (found == thin.end()) {
        log::resolved(subject + std::string{name}, fmt::format("{} has its replicas", name));
      } else if (steady_now() - last_fully_replicated > time_to_grow) {
        log::trouble(subject + std::string{name},
                     describe(*found, image.find_broker(metadata_->node_id())->listeners.front().address));
      }
    }
    if (thin.empty()) last_fully_replicated = steady_now();
  }
}

std::vector<NodeHeartbeatRequest::Log> ReplicaManager::leaderless_logs() const {
  std::vector<NodeHeartbeatRequest::Log> logs;
  for (const auto& [name, partition] : partitions_->all()) {
    if (partition->spec().registration.leader.known() || (!partition->usable() && partition->busy()))
      continue;
    logs.push_back(
        {partition->spec().topic_id, name.partition, partition->leader_epoch(), partition->rank()});
  }
  return logs;
}

Task<> ReplicaManager::leave() {
  const BrokerId self = metadata_->node_id();
  const Metadata::Decide decide = [&](const Controller& controller) {
    const bool has_other_brokers = std::ranges::any_of(controller.image().brokers(), [&](const auto& each) {
      return each.first != self && each.second.is_active();
    });
    return has_started_ && is_registered() && has_other_brokers
               ? controller.set_state({self}, BrokerState::stopped)
               : Decision{};
  };
  const bool has_left = co_await metadata_->change_if_due(decide);
  if (has_left) log::info("controlled shutdown: other brokers now lead this one's partitions");
}

void ReplicaManager::close() {
  if (partitions_->close() && has_started_) note_run(true);
}

}  // namespace twinlog::engine
