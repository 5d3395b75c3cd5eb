#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct AlterPartitionReassignmentsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.error_code, m.error_message);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  bool allow_replication_factor_change = true;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::vector<Topic> responses;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.allow_replication_factor_change, since(1));
    field(m.error_code);
    field(m.error_message);
    field(m.responses);
  }
};

struct AlterPartitionReassignmentsRequest {
  static constexpr Api api{
      .key = 45, .name = "AlterPartitionReassignments", .versions = {0, 1}, .flexible_since = 0};
  using Response = AlterPartitionReassignmentsResponse;

  struct Partition {
    std::int32_t partition_index = 0;
    std::optional<std::vector<BrokerId>> replicas;

    static void fields(auto& m, auto& field) { each(field, m.partition_index, m.replicas); }
  };

  using Topic = NameAndPartitions<Partition>;

  std::int32_t timeout_ms = 60000;
  bool allow_replication_factor_change = true;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    field(m.timeout_ms);
    field(m.allow_replication_factor_change, since(1));
    field(m.topics);
  }
};

}  // namespace twinlog::protocol
