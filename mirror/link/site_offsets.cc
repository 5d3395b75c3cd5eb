#include "mirror/link/site_offsets.h"

#include "common/client/errors.h"

namespace twinlog::mirror {
namespace {

std::int64_t listed_in(const client::ListedOffsets& offsets, const TopicPartition& partition) {
  const Offset offset = offsets.at(partition).get();
  if (!offset.known())
    throw client::kafka_error(protocol::ErrorCode::offset_not_available, to_string(partition));
  return offset.value;
}

}  // namespace

LeaderEpoch SiteOffsets::epoch_of(const TopicPartition& partition) const {
  const std::vector<LeaderEpoch>& epochs = layouts.at(partition.topic).epochs;
  const auto index = static_cast<std::size_t>(partition.partition);
  return index < epochs.size() ? epochs[index] : LeaderEpoch{};
}

BrokerId SiteOffsets::leader_of(const TopicPartition& partition) const {
  const std::vector<BrokerId>& leaders = layouts.at(partition.topic).leaders;
  const auto index = static_cast<std::size_t>(partition.partition);
  if (index < leaders.size() && leaders[index].known()) return leaders[index];
  throw client::kafka_error(protocol::ErrorCode::leader_not_available, to_string(partition));
}

std::int64_t SiteOffsets::start_of(const TopicPartition& partition) const {
  return listed_in(starts, partition);
}

std::int64_t SiteOffsets::end_of(const TopicPartition& partition) const { return listed_in(ends, partition); }

Task<> list_site_offsets(client::Cluster& site, const PartitionsToList& wanted, SiteOffsets& offsets) {
  const std::vector<TopicPartition>& partitions = wanted.partitions;
  std::vector<std::string> topics;
  topics.reserve(partitions.size());
  for (const TopicPartition& partition : partitions) topics.push_back(partition.topic);
  offsets.layouts = co_await site.describe(topics);
  std::map<TopicPartition, LeaderEpoch> current_epochs;
  for (const TopicPartition& partition : wanted.log_ends) {
    if (const LeaderEpoch epoch = offsets.epoch_of(partition); epoch.known())
      current_epochs[partition] = epoch;
  }
  offsets.log_ends = co_await client::list_epoch_ends(site, std::move(current_epochs));
  offsets.starts = co_await client::list_offsets(site, partitions, protocol::earliest_timestamp);
  offsets.listed = steady_now();
  offsets.ends = co_await client::list_offsets(site, partitions, protocol::latest_timestamp);
}

}  // namespace twinlog::mirror
