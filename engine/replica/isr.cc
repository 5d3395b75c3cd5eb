#include "engine/replica/isr.h"

#include "common/base/log.h"
#include "common/io/loop.h"

namespace twinlog::engine {
namespace {

constexpr Duration isr_check_interval{500};
constexpr Duration gathering_time{20};  // Followers tend to catch up on many partitions at once.

void log_isr_shrinks(const std::vector<IsrChange>& changes, BrokerId self) {
  std::map<BrokerId, std::vector<TopicPartition>> by_broker;
  for (const IsrChange& change : changes) {
    for (const BrokerId broker : change.leaving) by_broker[broker].push_back(change.name);
  }
  for (const auto& [broker, names] : by_broker) {
    log::warning("ISR shrink: removed broker {} from {} partition(s), such as {}: {}", broker.value,
                 names.size(), to_string(names.front()),
                 broker == self ? "its disk fails" : "it has been behind for replica.lag.time.max.ms");
  }
}

}  // namespace

std::optional<IsrChange> propose_isr_change(const Partition& partition, Instant time) {
  const PartitionSpec& spec = partition.spec();
  if (!partition.leads() || spec.registration.replicas.size() == 1) return std::nullopt;
  IsrChange change{spec.name, spec.topic_id, partition.leader_epoch(), partition.followers().joining()};
  if (partition.loaded() && !partition.refuses_writes()) {
    change.leaving =
        partition.followers().out_of_sync_replicas(spec.registration, partition.end_offset(), time);
  } else if (spec.registration.isr.size() > 1 && !partition.busy()) {
    change.leaving = {spec.node};
  }
  // After min.insync.replicas has been lowered, any change ends the wait for the eligible replicas.
  const bool has_stale_elr = partition.has_min_isr() && !spec.registration.eligible.empty();
  if (change.joining.empty() && change.leaving.empty() && !has_stale_elr) return std::nullopt;
  return change;
}

Task<> maintain_isr(Metadata& metadata, Partitions& partitions, io::Event& due) {
  for (bool was_idle = true;;) {
    if (was_idle) co_await due.wait_for(isr_check_interval);
    co_await io::sleep_for(gathering_time);
    const Instant time = steady_now() - metadata.config().cluster.replica_max_lag;
    std::vector<IsrChange> changes;
    for (const auto& [name, partition] : partitions.all()) {
      if (auto change = propose_isr_change(*partition, time)) changes.push_back(std::move(*change));
    }
    was_idle = changes.empty();
    if (was_idle) continue;
    const Metadata::Decide decide = [&](const Controller& controller) {
      return controller.alter_isr(changes);
    };
    const ApiError outcome = co_await metadata.change(decide);
    was_idle = !outcome.ok();
    // After a timeout the change may still be stored, so those that join must still be waited for.
    if (!outcome.ok()) continue;
    log_isr_shrinks(changes, metadata.node_id());
    for (const IsrChange& change : changes) {
      if (const auto partition = partitions.find(change.name))
        partition->finish_isr_expansion(change.joining);
    }
  }
}

}  // namespace twinlog::engine
