#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct DescribeTopicPartitionsResponse {
  struct Cursor {
    std::string topic_name;
    std::int32_t partition_index = 0;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partition_index); }
  };

  struct Partition {
    ErrorCode error_code{};
    std::int32_t partition_index = 0;
    BrokerId leader_id;
    LeaderEpoch leader_epoch;
    std::vector<BrokerId> replica_nodes;
    std::vector<BrokerId> isr_nodes;
    std::optional<std::vector<BrokerId>> eligible_leader_replicas;
    std::optional<std::vector<BrokerId>> last_known_elr;
    std::vector<BrokerId> offline_replicas;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.partition_index, m.leader_id, m.leader_epoch, m.replica_nodes, m.isr_nodes,
           m.eligible_leader_replicas, m.last_known_elr, m.offline_replicas);
    }
  };

  struct Topic {
    ErrorCode error_code{};
    std::optional<std::string> name;
    Uuid topic_id;
    bool is_internal = false;
    std::vector<Partition> partitions;
    std::int32_t topic_authorized_operations = operations_not_requested;

    static void fields(auto& m, auto& field) {
      each(field, m.error_code, m.name, m.topic_id, m.is_internal, m.partitions,
           m.topic_authorized_operations);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;
  std::optional<Cursor> next_cursor;

  static void fields(auto& m, auto& field) { each(field, m.throttle_time_ms, m.topics, m.next_cursor); }
};

struct DescribeTopicPartitionsRequest {
  static constexpr Api api{
      .key = 75, .name = "DescribeTopicPartitions", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeTopicPartitionsResponse;

  struct Cursor {
    std::string topic_name;
    std::int32_t partition_index = 0;

    static void fields(auto& m, auto& field) { each(field, m.topic_name, m.partition_index); }
  };

  struct Topic {
    std::string name;

    static void fields(auto& m, auto& field) { field(m.name); }
  };

  std::vector<Topic> topics;  // Empty means all.
  std::int32_t response_partition_limit = 2000;
  std::optional<Cursor> cursor;

  static void fields(auto& m, auto& field) { each(field, m.topics, m.response_partition_limit, m.cursor); }
};

}  // namespace twinlog::protocol
