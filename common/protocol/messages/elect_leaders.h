#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct ElectLeadersResponse {
  struct Partition {
    std::int32_t partition_id = 0;
    ErrorCode error_code{};
    std::optional<std::string> error_message;

    static void fields(auto& m, auto& field) { each(field, m.partition_id, m.error_code, m.error_message); }
  };

  struct Topic {
    std::string topic;
    std::vector<Partition> partition_result;

    static void fields(auto& m, auto& field) { each(field, m.topic, m.partition_result); }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code{};
  std::vector<Topic> replica_election_results;

  static void fields(auto& m, auto& field) {
    field(m.throttle_time_ms);
    field(m.error_code, since(1));
    field(m.replica_election_results);
  }
};

struct ElectLeadersRequest {
  static constexpr Api api{.key = 43, .name = "ElectLeaders", .versions = {0, 2}, .flexible_since = 2};
  using Response = ElectLeadersResponse;

  using Topic = TopicAndPartitions<std::int32_t>;

  ElectionType election_type{};
  std::optional<std::vector<Topic>> topic_partitions;
  std::int32_t timeout_ms = 60000;

  static void fields(auto& m, auto& field) {
    field(m.election_type, since(1));
    field(m.topic_partitions);
    field(m.timeout_ms);
  }
};

}  // namespace twinlog::protocol
