#pragma once

#include "common/io/scope.h"
#include "engine/metadata/node_directories.h"
#include "engine/replica/replica_fetch_handler.h"
#include "engine/replica/replica_fetchers.h"

namespace twinlog::engine {

// Makes this node a broker of its cluster: registers it, and keeps its replicas as the metadata says.
// Belongs to one loop, and must outlive its tasks, as must all that it is given.
class ReplicaManager {
 public:
  // Opens the replicas, which lead nothing yet. Throws Error.
  ReplicaManager(Metadata& metadata, NodeDirectories& directories, Partitions& partitions,
                 NodeClient& brokers, BrokerEpoch broker_epoch);

  // Returns once the logs are recovered and the broker has registered, however long that takes. Throws
  // FatalError if its id is another's.
  Task<> start(std::vector<BrokerRegistration::Listener> listeners);
  // Controlled shutdown: moves leadership to other brokers.
  Task<> leave();
  // Flushes the logs, and notes that they are whole. Call it after the loop's tasks have been abandoned.
  void close();

  [[nodiscard]] ReplicaFetchHandler& fetch_handler() { return fetch_handler_; }
  [[nodiscard]] std::vector<NodeHeartbeatRequest::Log> leaderless_logs() const;

 private:
  [[nodiscard]] bool is_registered() const;
  void apply_topic(const Topic* before, const Topic* after);
  void apply_all_topics();
  void note_run(bool closed);
  Task<> register_broker(BrokerRegistration registration);
  Task<> follow_metadata();
  Task<> maintain_internal_topics();

  Metadata* metadata_;
  NodeDirectories* directories_;
  Partitions* partitions_;
  BrokerEpoch broker_epoch_;
  NodeDirectories::LastRun last_run_;
  bool has_started_ = false;
  bool serves_unregistered_ = false;
  io::Event caught_up_;
  ReplicaFetchHandler fetch_handler_;
  ReplicaFetchers fetchers_;
  io::Scope tasks_;
};

}  // namespace twinlog::engine
