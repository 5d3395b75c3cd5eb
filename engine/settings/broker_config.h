#pragma once

// The broker's settings, with Kafka's defaults unless a comment says otherwise.
// broker_keys.cc names the key of each.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/server/settings.h"

namespace twinlog::engine {

struct StorageConfig {
  std::vector<std::string> log_dirs;
  Duration retention_check_interval = std::chrono::minutes{5};
  bool cleaner_enabled = true;
  Duration cleaner_backoff{15'000};
  std::int64_t cleaner_buffer_bytes = 128 << 20;
  Duration producer_id_expiration = std::chrono::days{1};
  std::int32_t fetch_max_bytes = 55 << 20;
  std::int32_t fetch_session_slots = 1000;
  std::int64_t move_throttle = std::numeric_limits<std::int64_t>::max();  // Bytes a second.
};

struct InternalTopicConfig {
  std::int32_t partitions = 1;  // In a cluster it is Kafka's 50, to spread coordinators over brokers.
  std::int32_t replicas = 3;    // Fewer for as long as there are fewer brokers.
  std::int32_t segment_bytes = 100 << 20;
};

struct GroupConfig {
  InternalTopicConfig topic;
  std::chrono::minutes offsets_retention = std::chrono::days{7};
  Duration offsets_retention_check_interval = std::chrono::minutes{10};
  std::int32_t offset_metadata_max_bytes = 4096;

  Duration initial_rebalance_delay{3000};
  Duration min_session_timeout{6000};
  Duration max_session_timeout = std::chrono::minutes{30};
  std::int32_t max_size = std::numeric_limits<std::int32_t>::max();

  Duration consumer_session_timeout{45'000};
  Duration consumer_heartbeat_interval{5000};
  std::int32_t consumer_max_size = std::numeric_limits<std::int32_t>::max();
  std::vector<std::string> consumer_assignors{"uniform", "range"};

  Duration streams_session_timeout{45'000};
  Duration streams_heartbeat_interval{5000};
  std::int32_t streams_max_size = std::numeric_limits<std::int32_t>::max();
  std::int32_t streams_standby_replicas = 0;
};

struct TransactionConfig {
  InternalTopicConfig topic;
  std::int32_t min_isr = 1;  // Kafka has 2.
  Duration max_timeout = std::chrono::minutes{15};
  Duration id_expiration = std::chrono::days{7};
  Duration abort_check_interval{10'000};
  Duration expiration_check_interval = std::chrono::hours{1};
};

struct AccessConfig {
  std::string authorizer;   // Empty lets everyone do everything.
  std::string super_users;  // Separated by semicolons.
  bool allow_if_no_acl = false;
};

struct QuotaConfig {
  std::int32_t window_count = 11;
  std::int32_t window_seconds = 1;
};

struct ClusterConfig {
  Duration session_timeout{3000};            // Kafka has 9,000.
  Duration heartbeat_interval{500};          // Kafka has 2,000.
  Duration zookeeper_session_timeout{6000};  // Kafka has 18,000.
  bool rebalances_leaders = true;
  std::int64_t rebalance_interval_seconds = 300;

  Duration replica_max_lag{30'000};
  Duration replica_fetch_wait{500};
  std::string replica_selector;
  std::int32_t replica_partition_bytes = 1 << 20;
  std::int32_t replica_response_bytes = 10 << 20;
  std::int64_t leader_throttle = std::numeric_limits<std::int64_t>::max();  // Bytes a second.
  std::int64_t follower_throttle = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] bool selects_by_rack() const {
    return replica_selector.ends_with(".RackAwareReplicaSelector");
  }
};

struct BrokerConfig {
  std::string rack;
  bool auto_create_topics = true;
  bool delete_topics = true;
  std::int32_t num_partitions = 1;
  std::int32_t default_replication_factor = 1;
  std::int32_t describe_partition_limit = 2000;

  server::ConnectionLimits network;
  StorageConfig storage;
  GroupConfig groups;
  TransactionConfig transactions;
  AccessConfig access;
  QuotaConfig quotas;
  ClusterConfig cluster;
};

}  // namespace twinlog::engine
