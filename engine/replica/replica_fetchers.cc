#include "engine/replica/replica_fetchers.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/replica/follower.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration pause_after_failed_fetch{100};
constexpr Duration backoff_after_failed_write{1000};

// It can take seconds, which the leader's other partitions must not wait for. A failure leaves it offline.
Task<> truncate_follower(std::shared_ptr<Partition> partition, ReplicaFetchRequest::PartitionFetch wanted,
                         ReplicaFetchResult result) {
  co_await apply_replica_fetch(*partition, wanted.leader_epoch, wanted.end, std::move(result));
}

}  // namespace

void ReplicaFetchers::regroup() {
  throttle_.restart_at_rate(metadata_->config().cluster.follower_throttle);
  for (auto& [leader, source] : sources_) source.followed.clear();
  Replicas new_leaders;
  for (const auto& [name, partition] : partitions_->all()) {
    const BrokerId leader = partition->spec().registration.leader;
    if (!leader.known() || leader == metadata_->node_id()) continue;
    const auto [source, is_new] = sources_.try_emplace(leader);
    source->second.followed.push_back({partition});
    if (is_new) new_leaders.push_back(leader);
  }
  for (const BrokerId leader : new_leaders) tasks_.spawn(run_fetcher(leader));
}

bool ReplicaFetchers::is_throttled(const Partition& partition) const {
  return partition.spec().follower_throttled && !has(partition.spec().registration.isr, metadata_->node_id());
}

ReplicaFetchers::Round ReplicaFetchers::plan(Source& source) {
  const ClusterConfig& config = metadata_->config().cluster;
  const Instant now = steady_now();
  const bool is_open = throttle_.due() <= now;
  Duration wait = config.replica_fetch_wait;
  Round round{
      {metadata_->image().cluster().identity, metadata_->node_id(), broker_epoch_, metadata_->offset()}};
  for (std::size_t step = 0; step < source.followed.size(); ++step) {
    const auto& [partition, delayed_until] = source.followed[(source.first + step) % source.followed.size()];
    if (now < delayed_until || (!partition->loaded() && !partition->busy())) continue;
    // The fetch offset acknowledges the data, so fetch only after the fsync.
    if (!partition->usable() || partition->needs_sync() || partition->is_ahead_of_metadata() ||
        (!is_open && is_throttled(*partition))) {
      wait = std::min(wait, Throttle::poll_interval);
      continue;
    }
    round.request.partitions.push_back({partition->spec().topic_id, partition->spec().name.partition,
                                        partition->leader_epoch(), partition->log_end(),
                                        partition->start_offset(), partition->high_watermark()});
    round.partitions.push_back(partition);
  }
  round.request.wait_ms = static_cast<std::int32_t>(wait.count());
  round.request.partition_bytes = config.replica_partition_bytes;
  round.request.response_bytes = config.replica_response_bytes;
  return round;
}

Task<> ReplicaFetchers::take(BrokerId leader, const Round& round, const ReplicaFetchResponse& response) {
  std::size_t served = 0;
  for (const ReplicaFetchResponse::PartitionData& data : response.partitions) {
    const auto index = static_cast<std::size_t>(data.index);
    if (index >= round.partitions.size())
      throw Error(ErrorKind::malformed, "its response names a partition that was not asked for");
    const std::shared_ptr<Partition>& partition = round.partitions[index];
    const ReplicaFetchRequest::PartitionFetch& wanted = round.request.partitions[index];
    const ReplicaFetchResult result{data.error,
                                    data.start,
                                    data.high_watermark,
                                    {data.divergence.epoch, data.divergence.offset},
                                    data.records.bytes};
    // Only the first with records may exceed the limits, so the order rotates.
    if (served == 0 && !result.batches.empty()) served = index + 1;
    if (is_throttled(*partition)) throttle_.charge(result.batches.size(), steady_now());
    if (result.error == ErrorCode::offset_out_of_range || result.divergence.epoch.known()) {
      tasks_.spawn(truncate_follower(partition, wanted, result));
      continue;
    }
    const ErrorCode error = co_await apply_replica_fetch(*partition, wanted.leader_epoch, wanted.end, result);
    // The leader's errors do not end its long poll, so they need no backoff.
    if (error == ErrorCode::none || error == data.error) continue;
    for (Followed& each : sources_.at(leader).followed) {
      if (each.partition == partition) each.delayed_until = steady_now() + backoff_after_failed_write;
    }
  }
  sources_.at(leader).first += served;
}

Task<> ReplicaFetchers::run_fetcher(BrokerId leader) {
  const std::string subject = fmt::format("replica fetch from {} to {} in {}", leader.value,
                                          metadata_->node_id().value, metadata_->cluster_id());
  bool has_failed = false;
  while (!sources_.at(leader).followed.empty()) {
    const Round round = plan(sources_.at(leader));
    try {
      const Address address = brokers_->address_of(leader, metadata_->image());
      const ReplicaFetchResponse response =
          co_await brokers_->call(address, round.request, Duration{round.request.wait_ms});
      // A stale epoch means that the leader has not seen this broker's registration yet.
      if (response.outcome.error != ErrorCode::stale_broker_epoch) {
        throw_if_error(response.outcome, address);
        if (std::exchange(has_failed, false))
          log::resolved(subject, fmt::format("replica fetch from broker {} works again", leader.value));
        co_await take(leader, round, response);
        continue;
      }
    } catch (const Error& fault) {
      has_failed = true;
      log::trouble(subject,
                   fmt::format("replica fetch from broker {} failed: {}", leader.value, fault.what()),
                   "failed");
    }
    co_await io::sleep_for(pause_after_failed_fetch);
  }
  if (has_failed)
    log::resolved(subject, fmt::format("stopped the replica fetcher for broker {}: it has no partitions",
                                       leader.value));
  sources_.erase(leader);
}

}  // namespace twinlog::engine
