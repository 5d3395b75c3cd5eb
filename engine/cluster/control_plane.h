#pragma once

#include "engine/cluster/broker_heartbeats.h"
#include "engine/cluster/failover_store.h"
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

  // The folders must outlive this.
  ControlPlane(const Settings& settings, NodeFolders& folders, const Security& security);

  // Returns once the metadata is loaded, however long that takes. Throws Error or Fatal if it never can be.
  Task<> start();
  Task<> stop();
  // The broker is about to serve, and its heartbeats say this from now on.
  void report(LeaderlessLogs logs);

  [[nodiscard]] Metadata& metadata() { return metadata_; }
  [[nodiscard]] NodeFolders& folders() { return *folders_; }
  [[nodiscard]] BrokerEpoch run() const { return run_; }
  [[nodiscard]] Peers& brokers() { return brokers_; }
  [[nodiscard]] Sessions& sessions() { return sessions_; }
  // Null unless this node is a controller or standalone.
  [[nodiscard]] Quorum* quorum() { return quorum_.get(); }
  // False without a majority of the controllers, or of ZooKeeper.
  [[nodiscard]] bool reaches_metadata() const;
  // To end a message with. Empty unless a majority of the controllers is missing.
  [[nodiscard]] const char* majority_advice() const;
  // Whether it holds no copy of the metadata now, and other nodes do.
  [[nodiscard]] bool needs_a_controller() const;
  // Throws Error. REQUIRES: needs_a_controller().
  template <class Request>
  Task<typename Request::Response> ask_a_controller(const Request& request, Duration wait) {
    return controllers_.call(store_.chosen(), request, wait);
  }

  // These two need a quorum().
  Task<JoinQuorumResponse> admit_controller(const JoinQuorumRequest& request);
  Task<Outcome> dismiss_controller(BrokerId id);

 private:
  void accept(const ClusterFounded& founding);
  void learn_controllers();
  Task<> catch_up(Duration wait);
  Task<> follow();
  Task<> keep_beating();
  Task<> beat(BrokerId to, NodeHeartbeatRequest heartbeat);
  Task<Outcome> record_controller(BrokerId id, std::optional<Address> address);
  Task<> record_own_address();

  Settings settings_;
  NodeFolders* folders_;
  BrokerEpoch run_;
  Peers brokers_;
  Controllers controllers_;
  std::unique_ptr<Quorum> quorum_;
  std::unique_ptr<MetadataStore> zookeeper_;
  NodeStore store_;
  Metadata metadata_;
  Sessions sessions_;
  LeaderlessLogs leaderless_logs_;
  std::set<BrokerId> being_told_;
  Instant started_ = steady_now();
  Instant last_read_;
  bool has_settled_in_ = false;
};

}  // namespace twinlog::engine
