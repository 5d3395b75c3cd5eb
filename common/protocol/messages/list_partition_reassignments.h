#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ListPartitionReassignmentsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    std::vector<BrokerId> replicas;
    std::vector<BrokerId> adding_replicas;
    std::vector<BrokerId> removing_replicas;

    static void fields(auto& m, auto& field) {
      each(field, m.partition_index, m.replicas, m.adding_replicas, m.removing_replicas);
    }
  };

  using Topic = NameAndPartitions<Partition>;

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::optional<std::string> error_message;
  std::vector<Topic> topics;

  static void fields(auto& m, auto& field) {
    each(field, m.throttle_time_ms, m.error_code, m.error_message, m.topics);
  }
};

struct ListPartitionReassignmentsRequest {
  static constexpr Api api{
      .key = 46, .name = "ListPartitionReassignments", .versions = {0, 0}, .flexible_since = 0};
  using Response = ListPartitionReassignmentsResponse;

  using Topic = NameAndIndexes;

  std::int32_t timeout_ms = 60000;
  std::optional<std::vector<Topic>> topics;  // Null means all.

  static void fields(auto& m, auto& field) { each(field, m.timeout_ms, m.topics); }
};

}  // namespace twinlog::protocol
