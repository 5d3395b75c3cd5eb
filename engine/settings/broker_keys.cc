#include <algorithm>
#include <iterator>

#include "engine/settings/keys.h"

namespace twinlog::engine {
namespace {

constexpr Mutability dynamic = Mutability::dynamic;

// For times that are added to a clock: a century cannot overflow it.
constexpr Bounds delay{0, 100 * 365 * 86'400'000.0};
constexpr Bounds period{1, delay.most};

std::vector<Key> cluster_keys(ClusterConfig& cluster) {
  return {
      {"broker.session.timeout.ms", &cluster.session_timeout, {100, delay.most}},
      {"broker.heartbeat.interval.ms", &cluster.heartbeat_interval, period},
      {"zookeeper.session.timeout.ms", &cluster.zookeeper_session_timeout, {1, 86'400'000}},
      {"auto.leader.rebalance.enable", &cluster.rebalances_leaders},
      {"leader.imbalance.check.interval.seconds",
       &cluster.rebalance_interval_seconds,
       {1, delay.most / 1000}},
      {"replica.lag.time.max.ms", &cluster.replica_max_lag, period},
      {"replica.selector.class", &cluster.replica_selector},
      {"replica.fetch.wait.max.ms", &cluster.replica_fetch_wait, {1, 60'000}},
      {"replica.fetch.max.bytes", &cluster.replica_partition_bytes, at_least(1)},
      {"replica.fetch.response.max.bytes", &cluster.replica_response_bytes, at_least(1)},
      {"leader.replication.throttled.rate", &cluster.leader_throttle, at_least(1), dynamic},
      {"follower.replication.throttled.rate", &cluster.follower_throttle, at_least(1), dynamic},
  };
}

}  // namespace

std::vector<Key> broker_keys(BrokerConfig& config) {
  server::ConnectionLimits& network = config.network;
  StorageConfig& storage = config.storage;
  GroupConfig& groups = config.groups;
  TransactionConfig& transactions = config.transactions;
  std::vector<Key> keys{
      {"broker.rack", &config.rack},
      {"auto.create.topics.enable", &config.auto_create_topics, {}, dynamic},
      {"delete.topic.enable", &config.delete_topics},
      {"num.partitions", &config.num_partitions, at_least(1), dynamic},
      {"default.replication.factor", &config.default_replication_factor, at_least(1)},
      {"max.request.partition.size.limit", &config.describe_partition_limit, at_least(1)},

      {"socket.request.max.bytes", &network.max_request_bytes, at_least(1)},
      {"queued.max.request.bytes", &network.queued_request_bytes},
      {"max.connections", &network.max_connections, at_least(0), dynamic},
      {"max.connections.per.ip", &network.max_connections_per_ip, at_least(0), dynamic},
      {"connections.max.idle.ms", &network.max_idle, {-1, delay.most}},
      {"connections.max.authentication.ms", &network.authentication_timeout, period},
      {"connection.failed.authentication.delay.ms", &network.failed_authentication_delay, delay},
      {"connections.max.reauth.ms", &network.max_session_time, delay},
      {"sasl.server.max.receive.size", &network.max_sasl_request_bytes, at_least(1)},

      {"log.dirs", &storage.log_dirs},
      {"log.retention.check.interval.ms", &storage.retention_check_interval, period},
      {"log.cleaner.enable", &storage.cleaner_enabled},
      {"log.cleaner.backoff.ms", &storage.cleaner_backoff, delay, dynamic},
      {"log.cleaner.dedupe.buffer.size", &storage.cleaner_buffer_bytes, at_least(1024), dynamic},
      {"producer.id.expiration.ms", &storage.producer_id_expiration, period, dynamic},
      {"replica.alter.log.dirs.io.max.bytes.per.second", &storage.move_throttle, at_least(1), dynamic},
      {"fetch.max.bytes", &storage.fetch_max_bytes, at_least(1024)},
      {"max.incremental.fetch.session.cache.slots", &storage.fetch_session_slots, at_least(0)},

      {"offsets.topic.num.partitions", &groups.topic.partitions, at_least(1)},
      {"offsets.topic.replication.factor", &groups.topic.replicas, at_least(1)},
      {"offsets.topic.segment.bytes", &groups.topic.segment_bytes, at_least(14)},
      {"offsets.retention.minutes", &groups.offsets_retention, at_least(1)},
      {"offsets.retention.check.interval.ms", &groups.offsets_retention_check_interval, period},
      {"offset.metadata.max.bytes", &groups.offset_metadata_max_bytes, at_least(0)},
      {"group.initial.rebalance.delay.ms", &groups.initial_rebalance_delay, delay},
      {"group.min.session.timeout.ms", &groups.min_session_timeout, delay},
      {"group.max.session.timeout.ms", &groups.max_session_timeout, period},
      {"group.max.size", &groups.max_size, at_least(1)},
      {"group.consumer.session.timeout.ms", &groups.consumer_session_timeout, period},
      {"group.consumer.heartbeat.interval.ms", &groups.consumer_heartbeat_interval, period},
      {"group.consumer.max.size", &groups.consumer_max_size, at_least(1)},
      {"group.consumer.assignors", &groups.consumer_assignors},
      {"group.streams.session.timeout.ms", &groups.streams_session_timeout, period},
      {"group.streams.heartbeat.interval.ms", &groups.streams_heartbeat_interval, period},
      {"group.streams.max.size", &groups.streams_max_size, at_least(1)},
      {"group.streams.num.standby.replicas", &groups.streams_standby_replicas, at_least(0)},

      {"transaction.state.log.num.partitions", &transactions.topic.partitions, at_least(1)},
      {"transaction.state.log.replication.factor", &transactions.topic.replicas, at_least(1)},
      {"transaction.state.log.min.isr", &transactions.min_isr, at_least(1)},
      {"transaction.state.log.segment.bytes", &transactions.topic.segment_bytes, at_least(14)},
      {"transaction.max.timeout.ms", &transactions.max_timeout, period},
      {"transactional.id.expiration.ms", &transactions.id_expiration, period},
      {"transaction.abort.timed.out.transaction.cleanup.interval.ms", &transactions.abort_check_interval,
       period},
      {"transaction.remove.expired.transaction.cleanup.interval.ms", &transactions.expiration_check_interval,
       period},

      {"quota.window.num", &config.quotas.window_count, {1, 1000}},
      {"quota.window.size.seconds", &config.quotas.window_seconds, {1, 3600}},

      {"authorizer.class.name", &config.access.authorizer},
      {"super.users", &config.access.super_users},
      {"allow.everyone.if.no.acl.found", &config.access.allow_if_no_acl},
  };
  std::ranges::move(cluster_keys(config.cluster), std::back_inserter(keys));
  return keys;
}

}  // namespace twinlog::engine
