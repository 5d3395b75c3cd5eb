#include <functional>

#include "console/metrics/family.h"
#include "console/metrics/metrics.h"

namespace twinlog::console {
namespace {

using engine::Stats;
using enum MetricType;

struct BrokerWriter {
  void of_brokers(Metric metric, const std::function<void(Family&, const Labels&, const Stats&)>& add) const {
    Family family{out, metric};
    for (const auto& [site, stats] : brokers) add(family, {{"site", site}}, stats);
  }

  void broker_value(Metric metric, const std::function<std::int64_t(const Stats&)>& value) const {
    of_brokers(metric, [&](Family& same, const Labels& labels, const Stats& stats) {
      same.add(labels, value(stats));
    });
  }

  void topic_sum(Metric metric, std::int64_t Stats::Partition::* value) const {
    of_brokers(metric, [&](Family& same, const Labels& labels, const Stats& stats) {
      std::map<std::string, std::int64_t> sums;
      for (const Stats::Partition& partition : stats.partitions)
        sums[partition.name.topic] += partition.*value;
      for (const auto& [topic, sum] : sums) same.add(labels, sum, {{"topic", topic}});
    });
  }

  void partition_offset(Metric metric, Offset Stats::Partition::* offset) const {
    of_brokers(metric, [&](Family& same, const Labels& labels, const Stats& stats) {
      for (const Stats::Partition& partition : stats.partitions) {
        if (!partition.is_online) continue;
        same.add(labels, (partition.*offset).value,
                 {{"topic", partition.name.topic}, {"partition", std::to_string(partition.name.partition)}});
      }
    });
  }

  void directory_value(Metric metric, std::int64_t Stats::Directory::* value) const {
    of_brokers(metric, [&](Family& same, const Labels& labels, const Stats& stats) {
      for (const Stats::Directory& directory : stats.directories)
        same.add(labels, directory.*value, {{"path", directory.path}});
    });
  }

  std::ostream& out;
  const std::map<std::string, Stats>& brokers;
};

void write_cluster_metrics(const BrokerWriter& writer) {
  writer.broker_value({"twinlog_broker_under_min_isr_partitions", gauge,
                       "Partitions led here whose ISR is below min.insync.replicas."},
                      &Stats::under_min_in_sync);
  writer.broker_value({"twinlog_broker_active_controller", gauge, "1 if this node is the active controller."},
                      &Stats::is_active_controller);
  writer.broker_value({"twinlog_cluster_metadata_reachable", gauge,
                       "1 if this node has heard from a majority of the controllers within 5 s."},
                      &Stats::reaches_metadata);
  writer.broker_value({"twinlog_cluster_leaderless_partitions", gauge, "Partitions with no leader."},
                      &Stats::leaderless);
  writer.broker_value(
      {"twinlog_cluster_reassigning_partitions", gauge, "Partitions that are being reassigned."},
      &Stats::moving);
  writer.broker_value({"twinlog_cluster_active_brokers", gauge, "Brokers that are not fenced."},
                      &Stats::active_brokers);
  writer.broker_value(
      {"twinlog_cluster_inactive_brokers", gauge, "Registered brokers that are stopped or fenced."},
      &Stats::inactive_brokers);
  writer.broker_value({"twinlog_cluster_thin_internal_topics", gauge,
                       "Internal topics with fewer replicas than they could have, up to three."},
                      &Stats::thin_internal_topics);
}

}  // namespace

void write_broker_metrics(std::ostream& out, const std::map<std::string, Stats>& brokers) {
  const BrokerWriter writer{out, brokers};
  writer.broker_value({"twinlog_broker_connections", gauge, "Open client connections."}, &Stats::connections);
  writer.of_brokers({"twinlog_broker_requests_total", counter, "Requests, by API."},
                    [](Family& family, const Labels& labels, const Stats& stats) {
                      for (const auto& [api, count] : stats.requests)
                        family.add(labels, count, {{"api", api}});
                    });
  writer.broker_value({"twinlog_broker_partitions", gauge, "Partitions on this node."},
                      [](const Stats& stats) { return std::ssize(stats.partitions); });
  writer.broker_value({"twinlog_broker_offline_partitions", gauge, "Partitions whose logs cannot be opened."},
                      [](const Stats& stats) {
                        return std::ranges::count(stats.partitions, false, &Stats::Partition::is_online);
                      });
  writer.broker_value(
      {"twinlog_broker_unwritable_partitions", gauge, "Partitions whose last write the disk refused."},
      &Stats::refusing_writes);
  writer.broker_value({"twinlog_broker_under_replicated_partitions", gauge,
                       "Partitions led here with a replica out of sync."},
                      &Stats::under_replicated);
  write_cluster_metrics(writer);
  writer.topic_sum({"twinlog_broker_records_in_total", counter, "Records appended."},
                   &Stats::Partition::records_in);
  writer.topic_sum({"twinlog_broker_bytes_in_total", counter, "Bytes appended."},
                   &Stats::Partition::bytes_in);
  writer.topic_sum({"twinlog_broker_bytes_out_total", counter, "Bytes fetched."},
                   &Stats::Partition::bytes_out);
  writer.topic_sum({"twinlog_broker_log_size_bytes", gauge, "Size of the topic's logs."},
                   &Stats::Partition::size_bytes);
  writer.partition_offset({"twinlog_broker_log_start_offset", gauge, "The first offset."},
                          &Stats::Partition::start);
  writer.partition_offset(
      {"twinlog_broker_high_watermark", gauge, "The offset after the last that can be read."},
      &Stats::Partition::end);
  writer.directory_value({"twinlog_broker_disk_size_bytes", gauge, "Size of a log directory's disk."},
                         &Stats::Directory::total_bytes);
  writer.directory_value({"twinlog_broker_disk_free_bytes", gauge, "Room left on it."},
                         &Stats::Directory::usable_bytes);
}

}  // namespace twinlog::console
