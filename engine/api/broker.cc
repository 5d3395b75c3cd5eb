#include "engine/api/broker.h"

#include "common/io/loop.h"
#include "engine/api/fetch_sessions.h"
#include "engine/groups/group_coordinator.h"
#include "engine/partition/partitions.h"
#include "engine/transactions/transaction_coordinator.h"

namespace twinlog::engine {
namespace {

// Makes the partitions on disk match a change in the metadata.
void follow(Partitions& partitions, const Metadata& metadata, const Topic* before, const Topic* after) {
  if (after == nullptr) {
    for (std::int32_t index = 0; before->has_partition(index); ++index)
      partitions.remove({before->name, index});
    return;
  }
  const TopicConfig config = metadata.config_of(*after);
  for (std::int32_t index = 0; const Placement& placement : after->partitions) {
    partitions.open({{after->name, index++}, after->id, placement.leader_epoch, config});
  }
}

}  // namespace

Broker::Broker(Metadata& cluster, Disk& disk, std::vector<DataDirectory> directories)
    : metadata(cluster),
      partitions(std::make_unique<Partitions>(disk, std::move(directories), cluster.config().storage)),
      fetch_sessions(std::make_unique<FetchSessions>(std::random_device{}())) {
  for (const auto& [name, topic] : metadata.image().topics()) follow(*partitions, metadata, nullptr, &topic);
  partitions->finish_loading();
  metadata.subscribe(
      [this](const Topic* before, const Topic* after) { follow(*partitions, metadata, before, after); });
  groups = std::make_unique<GroupCoordinator>(metadata, *partitions);
  transactions = std::make_unique<TransactionCoordinator>(metadata, *partitions);
}

Broker::~Broker() = default;

Task<> Broker::start() {
  io::spawn(partitions->maintain());
  io::spawn(groups->keep_time());
  io::spawn(transactions->keep_time());
  co_return;
}

void Broker::close() { partitions->close(); }

}  // namespace twinlog::engine
