#pragma once

#include <map>
#include <memory>
#include <vector>

#include "common/io/scope.h"
#include "engine/api/client_quota_manager.h"
#include "engine/log/data_directory.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {

class ControlPlane;
class FetchSessions;
class GroupCoordinator;
class HangingTransactions;
class Partitions;
class ReplicaManager;
class TransactionCoordinator;

// The parts of a running node that handlers call. It is made on the loop, and destroyed after the loop's
// tasks have been abandoned. Until start() has returned, and on a node that is only a controller, just the
// first three are there, which is all that the handlers of a controller's listener use.
struct Broker {
  explicit Broker(ControlPlane& control_plane);
  ~Broker();
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;

  // Recovers every part from the disk, registers and starts background work. Throws Error or FatalError.
  // REQUIRES: the metadata is loaded.
  Task<> start(std::vector<DataDirectory> directories, std::vector<BrokerRegistration::Listener> listeners);

  ControlPlane& control;
  Metadata& metadata;
  ClientQuotaManager quotas{metadata.image().quotas(), metadata.config().quotas};
  std::unique_ptr<Partitions> partitions;
  std::unique_ptr<ReplicaManager> replica_manager;
  std::unique_ptr<FetchSessions> fetch_sessions;
  std::unique_ptr<GroupCoordinator> groups;
  std::unique_ptr<TransactionCoordinator> transactions;
  std::unique_ptr<HangingTransactions> hanging_transactions;
  std::map<std::int16_t, std::int64_t> request_counts;  // By API key.
  io::Scope tasks;
};

}  // namespace twinlog::engine
