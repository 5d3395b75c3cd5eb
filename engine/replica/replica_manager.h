#pragma once

#include "engine/metadata/node_directories.h"
#include "engine/replica/replica_fetch_handler.h"
#include "engine/replica/replica_fetchers.h"

namespace twinlog::engine {

// Makes this node a broker of its cluster: registers it, and keeps its replicas as the metadata says.
// Belongs to one loop, and must outlive its tasks, as must all that it is given.
class Replication {
 public:
  // Loads the replicas, which lead nothing yet. Throws Error.
  Replication(Metadata& metadata, NodeFolders& folders, Partitions& partitions, Peers& brokers,
              BrokerEpoch run);

  // Returns once the broker has registered, however long that takes. Throws Fatal if its id is another's.
  Task<> start(std::vector<BrokerRegistration::Listener> listeners);
  // Hands its partitions to other brokers.
  Task<> leave();
  // Flushes the logs, and notes that they are whole. REQUIRES: the loop's tasks have been abandoned.
  void close();

  [[nodiscard]] CopyServer& copies() { return copies_; }
  [[nodiscard]] std::vector<NodeHeartbeatRequest::Log> leaderless_logs() const;

 private:
  [[nodiscard]] bool is_registered() const;
  void place(const Topic* before, const Topic* after);
  void place_all();
  void note_run(bool closed);
  Task<> enrol(BrokerRegistration registration);
  Task<> follow_metadata();
  Task<> keep_internal_topics();

  Metadata* metadata_;
  NodeFolders* folders_;
  Partitions* partitions_;
  BrokerEpoch run_;
  NodeFolders::LastRun last_run_;
  bool has_started_ = false;
  bool serves_unregistered_ = false;
  io::Event caught_up_;
  CopyServer copies_;
  Fetchers fetchers_;
};

}  // namespace twinlog::engine
