#include "engine/cluster/broker_heartbeats.h"

namespace twinlog::engine {

void BrokerHeartbeats::note(const NodeHeartbeatRequest& heartbeat, Instant now) {
  Session session{{now, heartbeat.offset}, true};
  for (const auto& log : heartbeat.logs)
    session.logs[{log.topic, log.partition}] = {log.leader_epoch, log.end};
  sessions_[{heartbeat.node, heartbeat.epoch}] = std::move(session);
}

Replicas BrokerHeartbeats::expired_brokers(const MetadataImage& image, Instant time, Instant now) {
  Replicas brokers;
  for (const auto& [id, broker] : image.brokers()) {
    if (!broker.is_active() || (only_.known() && id != only_)) continue;
    const Session& session = sessions_.try_emplace({id, broker.epoch}, Session{{now}}).first->second;
    if (std::max(session.heartbeat.time, timeouts_reset_at_) < time) brokers.push_back(id);
  }
  return brokers;
}

Replicas BrokerHeartbeats::brokers_to_unfence(const MetadataImage& image, Instant time) const {
  Replicas brokers;
  for (const auto& [id, broker] : image.brokers()) {
    const auto found = sessions_.find({id, broker.epoch});
    if (broker.state != BrokerState::fenced || found == sessions_.end()) continue;
    if (found->second.has_heartbeat && found->second.heartbeat.time >= time) brokers.push_back(id);
  }
  return brokers;
}

bool BrokerHeartbeats::has_other_incarnation(BrokerId node, BrokerEpoch broker_epoch, Instant time) const {
  return std::ranges::any_of(sessions_, [&](const auto& entry) {
    return entry.first.first == node && entry.first.second != broker_epoch &&
           entry.second.heartbeat.time >= time;
  });
}

std::optional<BrokerHeartbeats::Heartbeat> BrokerHeartbeats::latest(BrokerId node) const {
  std::optional<Heartbeat> heartbeat;
  for (const auto& [broker_epoch, session] : sessions_) {
    if (broker_epoch.first == node && session.has_heartbeat &&
        (!heartbeat || heartbeat->time < session.heartbeat.time))
      heartbeat = session.heartbeat;
  }
  return heartbeat;
}

bool BrokerHeartbeats::has_log_ends() const {
  return std::ranges::any_of(sessions_, [](const auto& entry) { return !entry.second.logs.empty(); });
}

LogEnds BrokerHeartbeats::log_ends(const MetadataImage& image, const Topic& topic,
                                   std::int32_t partition) const {
  LogEnds ends;
  const PartitionRegistration& registration = topic.at(partition);
  for (const BrokerId id : registration.replicas) {
    if (!image.is_active(id)) continue;
    const auto session = sessions_.find({id, image.find_broker(id)->epoch});
    if (session == sessions_.end()) continue;
    const auto log = session->second.logs.find({topic.id, partition});
    if (log != session->second.logs.end() && log->second.first == registration.leader_epoch)
      ends[id] = log->second.second;
  }
  return ends;
}

void BrokerHeartbeats::prune(Instant time) {
  std::erase_if(sessions_, [&](const auto& entry) { return entry.second.heartbeat.time < time; });
}

}  // namespace twinlog::engine
