#include "engine/gather_stats.h"

#include "engine/api/handlers.h"
#include "engine/cluster/control_plane.h"
#include "engine/replica/partitions.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {

void count_own(const Partitions& partitions, Stats& stats) {
  for (const auto& [name, partition] : partitions.all()) {
    const PartitionTraffic& traffic = partition->traffic();
    stats.partitions.push_back({name, partition->loaded(), partition->size(), partition->start_offset(),
                                partition->high_watermark(), traffic.records_in, traffic.bytes_in,
                                traffic.bytes_out});
    stats.refusing_writes += partition->refuses_writes() ? 1 : 0;
    if (!partition->leads()) continue;
    const PartitionRegistration& registration = partition->spec().registration;
    stats.under_replicated += registration.isr.size() < registration.replicas.size() ? 1 : 0;
    stats.under_min_in_sync += partition->has_min_isr() ? 0 : 1;
  }
  for (const DataDirectory& directory : partitions.directories()) {
    const DiskSpace space = partitions.disk().space(directory.path());
    stats.directories.push_back({directory.path(), space.total_bytes, space.usable_bytes});
  }
}

void count_cluster(const Metadata& metadata, Stats& stats) {
  const MetadataImage& image = metadata.image();
  for (const auto& [name, topic] : image.topics()) {
    stats.leaderless += std::ranges::count(topic.partitions, BrokerId{}, &PartitionRegistration::leader);
    stats.moving += std::ranges::count_if(topic.partitions, &PartitionRegistration::is_reassigning);
  }
  for (const auto& [id, broker] : image.brokers())
    ++(broker.is_active() ? stats.active_brokers : stats.inactive_brokers);
  stats.thin_internal_topics = std::ssize(thin_internal_topics(image));
  const bool is_active =
      metadata.settings().cluster.is_standalone() || image.active_controller().id == metadata.node_id();
  stats.is_active_controller = is_active ? 1 : 0;
}

}  // namespace

Stats gather_stats(const Broker& broker, std::int64_t connections) {
  Stats stats{.connections = connections};
  if (broker.partitions) count_own(*broker.partitions, stats);
  count_cluster(broker.metadata, stats);
  stats.reaches_metadata = broker.control.reaches_metadata() ? 1 : 0;
  for (const auto& [key, count] : broker.request_counts)
    stats.requests[std::string{find_handler(key)->api.name}] = count;
  return stats;
}

}  // namespace twinlog::engine
