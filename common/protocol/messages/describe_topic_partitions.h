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

    static void fields(auto& m, auto& field) {
      field(m.topic_name);
      field(m.partition_index);
    }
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
      field(m.error_code);
      field(m.partition_index);
      field(m.leader_id);
      field(m.leader_epoch);
      field(m.replica_nodes);
      field(m.isr_nodes);
      field(m.eligible_leader_replicas);
      field(m.last_known_elr);
      field(m.offline_replicas);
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
      field(m.error_code);
      field(m.name);
      field(m.topic_id);
      field(m.is_internal);
      field(m.partitions);
      field(m.topic_authorized_operations);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;
  std::optional<Cursor> next_cursor;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.topics);
    field(m.next_cursor);
  }
};

struct DescribeTopicPartitionsRequest {
  static constexpr Api api{
      .key = 75, .name = "DescribeTopicPartitions", .versions = {0, 0}, .flexible_since = 0};
  using Response = DescribeTopicPartitionsResponse;

  struct Cursor {
    std::string topic_name;
    std::int32_t partition_index = 0;

    static void fields(auto& m, auto& field) {
      field(m.topic_name);
      field(m.partition_index);
    }
  };

  struct Topic {
    std::string name;

    static void fields(auto& m, auto& field) { field(m.name); }
  };

  std::vector<Topic> topics;  // Empty means all.
  std::int32_t response_partition_limit = 2000;
  std::optional<Cursor> cursor;

  static void fields(auto& m, auto& field) {
    field(m.topics);
    field(m.response_partition_limit);
    field(m.cursor);
  }
};

}  // namespace twinlog::protocol
