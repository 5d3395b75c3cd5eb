#pragma once

#include "common/io/scope.h"
#include "engine/cluster/broker_heartbeats.h"
#include "engine/cluster/quorum.h"

namespace twinlog::engine {

// A node's part in keeping the cluster's metadata: it follows that, sends heartbeats, and is a controller if
// its settings say so. Make it on the loop, and let it outlive the loop's tasks.
class ControlPlane {
 public:
  struct Security {
    security::ClientSecurity to_brokers;
    security::ClientSecurity to_controllers;
  };
  using LeaderlessLogs = std::function<std::vector<NodeHeartbeatRequest::Log>()>;

  // The directories must outlive this.
  ControlPlane(const Settings& settings, NodeDirectories& directories, const Security& security);

  // Returns once the metadata is loaded, however long that takes. Throws Error or FatalError if it never can
  // be.
  Task<> start();
  Task<> stop();
  // The broker is about to serve, and its heartbeats say this from now on.
  void report(LeaderlessLogs logs);

  [[nodiscard]] Metadata& metadata() { return metadata_; }
  [[nodiscard]] NodeDirectories& directories() { return *directories_; }
  [[nodiscard]] BrokerEpoch broker_epoch() const { return broker_epoch_; }
  [[nodiscard]] NodeClient& brokers() { return brokers_; }
  [[nodiscard]] BrokerHeartbeats& sessions() { return sessions_; }
  // Null unless this node is a controller or standalone.
  [[nodiscard]] Quorum* quorum() { return quorum_.has_copy() ? &quorum_ : nullptr; }
  // False without a majority of the controllers, or of ZooKeeper.
  [[nodiscard]] bool reaches_metadata() const;
  // To end a message with. Empty unless a majority of the controllers is missing.
  [[nodiscard]] const char* majority_advice() const;
  // Whether it holds no copy of the metadata now, and other nodes do.
  [[nodiscard]] bool needs_a_controller() const;
  // Throws Error.
  template <class Request>
  Task<typename Request::Response> ask_a_controller(const Request& request, Duration wait) {
    return controllers_.call(quorum_.next_controller(), request, wait);
  }

  // These two need a quorum().
  Task<JoinQuorumResponse> add_controller(const JoinQuorumRequest& request);
  Task<ApiError> remove_controller(BrokerId id);

 private:
  void accept(const ClusterCreated& created);
  void learn_controllers();
  Task<> catch_up(Duration wait);
  Task<> follow();
  Task<> send_heartbeats();
  Task<> send_heartbeat(BrokerId to, NodeHeartbeatRequest heartbeat);
  Task<ApiError> record_controller(BrokerId id, std::optional<Address> address);
  Task<> record_own_address();

  Settings settings_;
  NodeDirectories* directories_;
  BrokerEpoch broker_epoch_;
  NodeClient brokers_;
  ControllerClient controllers_;
  Quorum quorum_;
  std::unique_ptr<MetadataStore> zookeeper_;
  MetadataStore* store_;  // One of those two.
  Metadata metadata_;
  BrokerHeartbeats sessions_;
  LeaderlessLogs leaderless_logs_;
  std::set<BrokerId> heartbeats_in_flight_;
  Instant started_ = steady_now();
  Instant last_read_;
  bool is_zookeeper_bootstrapped_ = false;
  io::Scope tasks_;
};

}  // namespace twinlog::engine
