#include "engine/cluster/broker_heartbeats.h"

namespace twinlog::engine {

void Sessions::note(const NodeHeartbeatRequest& heartbeat, Instant now) {
  Session session{{now, heartbeat.position}, true};
  for (const auto& log : heartbeat.logs)
    session.logs[{log.topic, log.partition}] = {log.leader_epoch, log.end};
  sessions_[{heartbeat.node, heartbeat.epoch}] = std::move(session);
}

Replicas Sessions::silent(const Image& image, Instant time, Instant now) {
  Replicas brokers;
  for (const auto& [id, broker] : image.brokers()) {
    if (!broker.is_active() || (only_.known() && id != only_)) continue;
    const Session& session = sessions_.try_emplace({id, broker.epoch}, Session{{now}}).first->second;
    if (std::max(session.heard.time, excused_) < time) brokers.push_back(id);
  }
  return brokers;
}

Replicas Sessions::returned(const Image& image, Instant time) const {
  Replicas brokers;
  for (const auto& [id, broker] : image.brokers()) {
    const auto found = sessions_.find({id, broker.epoch});
    if (broker.state != BrokerState::fenced || found == sessions_.end()) continue;
    if (found->second.has_spoken && found->second.heard.time >= time) brokers.push_back(id);
  }
  return brokers;
}

bool Sessions::has_other_run(BrokerId node, BrokerEpoch run, Instant time) const {
  return std::ranges::any_of(sessions_, [&](const auto& entry) {
    return entry.first.first == node && entry.first.second != run && entry.second.heard.time >= time;
  });
}

std::optional<Sessions::Heard> Sessions::latest(BrokerId node) const {
  std::optional<Heard> heard;
  for (const auto& [run, session] : sessions_) {
    if (run.first == node && session.has_spoken && (!heard || heard->time < session.heard.time))
      heard = session.heard;
  }
  return heard;
}

bool Sessions::has_log_ends() const {
  return std::ranges::any_of(sessions_, [](const auto& entry) { return !entry.second.logs.empty(); });
}

LogEnds Sessions::log_ends(const Image& image, const Topic& topic, std::int32_t partition) const {
  LogEnds ends;
  const Placement& placement = topic.at(partition);
  for (const BrokerId id : placement.replicas) {
    if (!image.is_active(id)) continue;
    const auto session = sessions_.find({id, image.find_broker(id)->epoch});
    if (session == sessions_.end()) continue;
    const auto log = session->second.logs.find({topic.id, partition});
    if (log != session->second.logs.end() && log->second.first == placement.leader_epoch)
      ends[id] = log->second.second;
  }
  return ends;
}

void Sessions::prune(Instant time) {
  std::erase_if(sessions_, [&](const auto& entry) { return entry.second.heard.time < time; });
}

}  // namespace twinlog::engine
