#pragma once

#include <map>

#include "engine/cluster/messages.h"
#include "engine/metadata/metadata_image.h"
#include "engine/metadata/partition_change_builder.h"

namespace twinlog::engine {

// The heartbeats that a controller has received. Does no I/O and reads no clock.
class BrokerHeartbeats {
 public:
  struct Heartbeat {
    Instant time;
    MetadataOffset offset;
  };

  void note(const NodeHeartbeatRequest& heartbeat, Instant now);
  // Restarts every session timeout, because this node could not receive heartbeats.
  void reset_timeouts(Instant now) { timeouts_reset_at_ = now; }

  // Until track_all(), heartbeats cannot reach this node, so it can judge only its own earlier incarnations.
  void track_only(BrokerId node) { only_ = node; }
  void track_all(Instant now) {
    if (std::exchange(only_, {}).known()) reset_timeouts(now);
  }

  // The active brokers with no heartbeat since `time`. A new one's session starts `now`.
  Replicas expired_brokers(const MetadataImage& image, Instant time, Instant now);
  // The fenced brokers with a heartbeat since `time`.
  [[nodiscard]] Replicas brokers_to_unfence(const MetadataImage& image, Instant time) const;
  [[nodiscard]] bool has_other_incarnation(BrokerId node, BrokerEpoch broker_epoch, Instant time) const;
  // Of any incarnation of the node.
  [[nodiscard]] std::optional<Heartbeat> latest(BrokerId node) const;

  [[nodiscard]] bool has_log_ends() const;
  [[nodiscard]] LogEnds log_ends(const MetadataImage& image, const Topic& topic,
                                 std::int32_t partition) const;

  // Forgets the sessions with no heartbeat since `time`.
  void prune(Instant time);

 private:
  using Incarnation =
      std::pair<BrokerId, BrokerEpoch>;  // A second node with the same id has a session of its own.
  struct Session {
    Heartbeat heartbeat;
    bool has_heartbeat = false;
    std::map<std::pair<Uuid, std::int32_t>, std::pair<LeaderEpoch, LogEnd>> logs;
  };

  std::map<Incarnation, Session> sessions_;
  Instant timeouts_reset_at_;
  BrokerId only_;
};

}  // namespace twinlog::engine
