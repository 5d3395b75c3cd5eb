#include "engine/api/broker.h"

#include <random>

#include "common/base/require.h"
#include "common/io/loop.h"
#include "engine/api/fetch_sessions.h"
#include "engine/cluster/control_plane.h"
#include "engine/groups/group_coordinator.h"
#include "engine/replica/replica_manager.h"
#include "engine/transactions/hanging_transactions.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {

Broker::Broker(ControlPlane& control_plane) : control(control_plane), metadata(control_plane.metadata()) {}

Broker::~Broker() = default;

Task<> Broker::start(std::vector<DataDirectory> directories,
                     std::vector<BrokerRegistration::Listener> listeners) {
  require(metadata.loaded());
  const Partitions::WasRemoved was_removed = [this](const DirectoryClaim& claim, std::int32_t partition) {
    return metadata.image().was_removed(claim.topic_id, partition, metadata.node_id(), claim.assigned_in);
  };
  partitions = std::make_unique<Partitions>(control.directories().disk(), std::move(directories),
                                            metadata.config().storage, was_removed);
  replica_manager = std::make_unique<ReplicaManager>(metadata, control.directories(), *partitions,
                                                     control.brokers(), control.broker_epoch());
  co_await replica_manager->start(std::move(listeners));
  control.report([this] { return replica_manager->leaderless_logs(); });
  fetch_sessions = std::make_unique<FetchSessions>(std::random_device{}());
  groups = std::make_unique<GroupCoordinator>(metadata, *partitions);
  transactions = std::make_unique<TransactionCoordinator>(metadata, *partitions, control.brokers());
  metadata.subscribe([this](const Topic* before, const Topic* after) {
    const std::string& name = (after != nullptr ? after : before)->name;
    if (name == offsets_topic) groups->follow_leadership();
    if (name == transactions_topic) transactions->follow_leadership();
  });
  tasks.spawn(groups->run_timers());
  tasks.spawn(transactions->run_timers());
  hanging_transactions =
      std::make_unique<HangingTransactions>(metadata, *partitions, control.brokers(), *transactions);
  if (metadata.settings().cluster.is_standalone()) co_await hanging_transactions->check();
  tasks.spawn(hanging_transactions->run());
}

}  // namespace twinlog::engine
