#pragma once

// The small numbers that messages share. A peer may send a value that has no name here.

#include <cstdint>
#include <limits>

namespace twinlog::protocol {

enum class IsolationLevel : std::int8_t { read_uncommitted = 0, read_committed = 1 };
enum class CoordinatorType : std::int8_t { group = 0, transaction = 1, share = 2 };
enum class ElectionType : std::int8_t { preferred = 0, unclean = 1 };

enum class EndpointType : std::int8_t { unknown = 0, broker = 1, controller = 2 };

enum class ConfigResourceType : std::int8_t {
  unknown = 0,
  topic = 2,
  broker = 4,
  broker_logger = 8,
  client_metrics = 16,
  group = 32,
};

enum class ConfigSource : std::int8_t {
  absent = -1,
  unknown = 0,
  dynamic_topic = 1,
  dynamic_broker = 2,
  dynamic_default_broker = 3,
  static_broker = 4,
  default_value = 5,
  dynamic_broker_logger = 6,
  dynamic_client_metrics = 7,
  dynamic_group = 8,
};

enum class ConfigType : std::int8_t {
  unknown = 0,
  boolean = 1,
  string = 2,
  int32 = 3,
  int16 = 4,
  int64 = 5,
  real = 6,
  list = 7,
  class_name = 8,
  password = 9,
};

enum class ConfigOperation : std::int8_t { set = 0, remove = 1, append = 2, subtract = 3 };

// `any` and `match` belong in filters only.
enum class ResourceType : std::int8_t {
  unknown = 0,
  any = 1,
  topic = 2,
  group = 3,
  cluster = 4,
  transactional_id = 5,
  delegation_token = 6,
  user = 7,
};

enum class PatternType : std::int8_t { unknown = 0, any = 1, match = 2, literal = 3, prefixed = 4 };
enum class AclPermission : std::int8_t { unknown = 0, any = 1, deny = 2, allow = 3 };

enum class AclOperation : std::int8_t {
  unknown = 0,
  any = 1,
  all = 2,
  read = 3,
  write = 4,
  create = 5,
  remove = 6,  // Kafka's DELETE.
  alter = 7,
  describe = 8,
  cluster_action = 9,
  describe_configs = 10,
  alter_configs = 11,
  idempotent_write = 12,
  create_tokens = 13,
  describe_tokens = 14,
  two_phase_commit = 15,
};

// A field of authorized operations has one bit for each AclOperation, or else this value.
inline constexpr std::int32_t operations_not_requested = std::numeric_limits<std::int32_t>::min();

// Of a streams group.
enum class StreamsStatus : std::int8_t {
  stale_topology = 0,
  missing_source_topics = 1,
  incorrectly_partitioned_topics = 2,
  missing_internal_topics = 3,
  shutdown_application = 4,
};

}  // namespace twinlog::protocol
